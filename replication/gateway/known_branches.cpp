#include "replication/gateway/known_branches.h"

#include <fmt/core.h>

#include <algorithm>

#include "replication/gateway/gateway.pb.h"
#include "replication/gateway/lane_marks.h"

namespace baton::gateway {

KnownBranches::KnownBranches(JournalId sending_journal, std::string_view sender_name)
    : sending_journal_(sending_journal),
      key_prefix_(fmt::format("gateway/branch/{}/", sending_journal.text())) {
  put_sized(key_prefix_, sender_name);
}

Scan KnownBranches::scan() const { return {.from = key_prefix_, .to = key_prefix_ + '\xff'}; }

bool KnownBranches::load(const Rows& rows) {
  for (const Row& row : rows.rows) {
    wire::KnownBranch in;
    const auto id = in.ParseFromString(row.value) ? BranchId::parse(in.id()) : std::nullopt;
    if (!id) return false;
    (in.forgotten() ? forgotten_ : kept_)
        .push_back({*id, from_millis(in.began_millis()), from_millis(in.connected_millis()), in.forgotten()});
  }
  std::ranges::sort(kept_, {}, &Known::connected_at);
  return true;
}

bool KnownBranches::may_have_forgotten(const Branch& branch) const {
  return std::ranges::count(kept_, branch.id, &Known::id) == 0 &&
         std::ranges::any_of(forgotten_, [&](const Known& gone) { return branch.began <= gone.began; });
}

void KnownBranches::note(const Branch& branch, WallTime now, const std::function<bool(BranchId)>& connected,
                         Changes& changes) const {
  put({branch.id, branch.began, now}, changes);
  std::size_t count = kept_.size() + (std::ranges::count(kept_, branch.id, &Known::id) == 0 ? 1 : 0);
  std::vector<Known> forgotten = forgotten_;
  for (auto oldest = kept_.begin(); oldest != kept_.end() && count > kMaxBranches; ++oldest) {
    if (oldest->id == branch.id || connected(oldest->id)) continue;
    const Scan marks = LaneMarks(sending_journal_, oldest->id).scan();
    changes.erase_range(marks.from, marks.to);
    changes.erase(key_of(*oldest));
    forgotten.emplace_back(*oldest).forgotten = true;
    --count;
  }
  if (forgotten.size() == forgotten_.size()) return;
  for (const Known& gone : forgotten_) changes.erase(key_of(gone));
  put(std::ranges::max(forgotten, {}, &Known::began), changes);
}

std::string KnownBranches::key_of(const Known& known) const {
  return key_prefix_ + (known.forgotten ? "/forgotten/" : "/kept/") + known.id.text();
}

void KnownBranches::put(const Known& known, Changes& changes) const {
  wire::KnownBranch out;
  out.set_id(known.id.text());
  out.set_began_millis(to_millis(known.began));
  out.set_connected_millis(to_millis(known.connected_at));
  out.set_forgotten(known.forgotten);
  changes.put(key_of(known), out.SerializeAsString());
}

}  // namespace baton::gateway
