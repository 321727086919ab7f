#include "replication/gateway/branch.h"

#include <algorithm>

#include "base/error.h"
#include "replication/gateway/gateway.pb.h"

namespace baton::gateway {
namespace {

constexpr BranchEnd kUnknownEnd{.exact = false};

}  // namespace

BranchHistory BranchHistory::decode(std::string_view bytes) {
  wire::BranchHistory in;
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Error("the gateways' history of branches is damaged");
  BranchHistory history;
  for (const wire::BranchHistory::Begun& each : in.branches()) {
    if (history.ends_.emplace(each.tag(), BranchEnd{each.end(), !each.inexact()}).second)
      history.begun_.push_back({each.tag(), each.sender_name(), each.first(), each.oldest_tag()});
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
    written.set_end(ends_.at(each.tag).sequence);
    written.set_inexact(!ends_.at(each.tag).exact);
    written.set_oldest_tag(each.oldest_tag);
  }
  return out.SerializeAsString();
}

void BranchHistory::begin(const std::string& sender_name, const Branch& branch,
                          const std::vector<Branch>& earlier) {
  const bool exact = earlier.empty() || earlier.back().journal_id.has_value();
  // The first release never changes a sender's ID. So an ID that we have not used means that it deleted the
  // sender and created another, whose sequences start again.
  const bool recreated = !exact && !has_used(earlier.back().id);
  end(sender_name, recreated ? kUnknownEnd : BranchEnd{branch.first, exact});
  if (begun_.size() >= kMaxBranches) {
    auto oldest =
        std::ranges::find_if(begun_, [this](const Begun& each) { return !ends_.at(each.tag).is_open(); });
    if (oldest == begun_.end()) oldest = begun_.begin();
    ends_.erase(oldest->tag);
    begun_.erase(oldest);
  }
  begun_.push_back(
      {tag_of(branch.id), sender_name, branch.first, earlier.empty() ? 0 : tag_of(earlier.front().id)});
  ends_[tag_of(branch.id)] = {};
}

void BranchHistory::end(const std::string& sender_name, BranchEnd at) {
  const auto current = std::ranges::find_if(begun_, [&](const Begun& each) {
    return each.sender_name == sender_name && ends_.at(each.tag).is_open();
  });
  if (current == begun_.end()) return;
  ends_[current->tag] = at;
  if (at.sequence > current->first) return;
  ends_.erase(current->tag);
  begun_.erase(current);
}

bool BranchHistory::end_deleted(const std::function<bool(const std::string& sender_name)>& exists) {
  bool ended = false;
  for (const Begun& each : begun_) {
    if (!ends_.at(each.tag).is_open() || exists(each.sender_name)) continue;
    ends_[each.tag] = kUnknownEnd;
    ended = true;
  }
  return ended;
}

bool BranchHistory::has_used(BranchId id) const {
  return std::ranges::any_of(
      begun_, [tag = tag_of(id)](const Begun& each) { return each.tag == tag || each.oldest_tag == tag; });
}

bool BranchHistory::is_current(BranchId id) const {
  const auto found = ends_.find(tag_of(id));
  return found != ends_.end() && found->second.is_open();
}

BranchEnds BranchHistory::newest(std::size_t count) const {
  BranchEnds ends;
  for (auto each = begun_.rbegin(); each != begun_.rend() && ends.size() < count; ++each) {
    if (const BranchEnd& at = ends_.at(each->tag); at.exact) ends.emplace(each->tag, at);
  }
  return ends;
}

}  // namespace baton::gateway
