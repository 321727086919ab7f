#include "replication/gateway/branch.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "replication/gateway/gateway.pb.h"

namespace baton::gateway {
namespace {

constexpr std::uint64_t kNotEnded = std::numeric_limits<std::uint64_t>::max();

}  // namespace

BranchHistory BranchHistory::decode(std::string_view bytes) {
  wire::BranchHistory in;
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Error("the gateways' history of branches is damaged");
  BranchHistory history;
  for (const wire::BranchHistory::Begun& each : in.branches()) {
    if (history.ends_.emplace(each.tag(), each.end()).second)
      history.begun_.push_back({each.tag(), each.sender_name(), each.first()});
  }
  return history;
}

std::string BranchHistory::encode() const {
  wire::BranchHistory out;
  for (const Begun& each : begun_) {
    wire::BranchHistory::Begun& written = *out.add_branches();
    written.set_tag(each.tag);
    written.set_sender_name(each.sender_name);
    written.set_first(each.first);
    written.set_end(ends_.at(each.tag));
  }
  return out.SerializeAsString();
}

void BranchHistory::begin(const std::string& sender_name, const Branch& branch) {
  end(sender_name, branch.first);
  if (begun_.size() >= kMaxBranches) {
    auto oldest =
        std::ranges::find_if(begun_, [this](const Begun& each) { return ends_.at(each.tag) != kNotEnded; });
    if (oldest == begun_.end()) oldest = begun_.begin();
    ends_.erase(oldest->tag);
    begun_.erase(oldest);
  }
  begun_.push_back({tag_of(branch.id), sender_name, branch.first});
  ends_[tag_of(branch.id)] = kNotEnded;
}

void BranchHistory::end(const std::string& sender_name, std::uint64_t next_sequence) {
  const auto current = std::ranges::find_if(begun_, [&](const Begun& each) {
    return each.sender_name == sender_name && ends_.at(each.tag) == kNotEnded;
  });
  if (current == begun_.end()) return;
  ends_[current->tag] = next_sequence;
  if (next_sequence > current->first) return;
  ends_.erase(current->tag);
  begun_.erase(current);
}

bool BranchHistory::is_current(BranchId id) const {
  const auto found = ends_.find(tag_of(id));
  return found != ends_.end() && found->second == kNotEnded;
}

BranchEnds BranchHistory::newest(std::size_t count) const {
  BranchEnds ends;
  for (auto each = begun_.rbegin(); each != begun_.rend() && ends.size() < count; ++each)
    ends.emplace(each->tag, ends_.at(each->tag));
  return ends;
}

}  // namespace baton::gateway
