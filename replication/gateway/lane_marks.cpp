#include "replication/gateway/lane_marks.h"

#include <fmt/core.h>

#include <algorithm>

namespace baton::gateway {
namespace {

constexpr std::uint8_t kMarkVersion = 1;

bool sequences_may_clash(LaneMarks::Site earlier, LaneMarks::Site later) {
  if (earlier.adoption_tag != 0 && earlier.adoption_tag == later.adoption_tag) return false;
  // A journal is detached because a copy of it exists. That copy may have the same fingerprint, or an unknown
  // one.
  if (earlier.detached || later.detached) return true;
  return earlier.fingerprint != 0 && earlier.fingerprint != later.fingerprint &&
         !(earlier.names_branch && later.names_branch);
}

}  // namespace

LaneMarks::LaneMarks(JournalId sending_journal, BranchId branch)
    : key_prefix_(fmt::format("gateway/mark/{}/{}/", sending_journal.text(), branch.text())) {}

Scan LaneMarks::scan() const {
  static_assert(kLanes < 0xff);
  return {.from = key_prefix_, .to = key_prefix_ + '\xff', .max_rows = kLanes + 1};
}

bool LaneMarks::load(const Rows& rows) {
  for (const Row& row : rows.rows) {
    const auto lane = static_cast<std::uint8_t>(row.key.back());
    ByteReader reader(row.value);
    if (lane >= kLanes || reader.fixed<std::uint8_t>() != kMarkVersion) return false;
    Mark& mark = marks_.at(lane);
    mark = {reader.varint(), from_millis(reader.fixed<std::int64_t>())};
    if (!reader.rest().empty()) {  // The first release neither reads nor writes the rest.
      mark.moved_by = {reader.fixed<std::uint64_t>(), reader.fixed<std::uint8_t>() != 0};
      mark.shared_until = from_millis(reader.fixed<std::int64_t>());
    }
    if (!reader.rest().empty()) {
      mark.moved_by.adoption_tag = reader.fixed<std::uint64_t>();
      mark.moved_by.detached = reader.fixed<std::uint8_t>() != 0;
    }
    if (!reader.ok()) return false;
    touched_.set(lane);
  }
  return true;
}

LaneMarks::Verdict LaneMarks::advance(std::uint8_t lane, std::uint64_t sequence, WallTime taken_at,
                                      Site from) {
  Mark& mark = marks_.at(lane);
  // A repeat rewrites its mark too. Its batch then has a journal entry, and is not acknowledged before the
  // original is committed.
  touched_.set(lane);
  const bool may_clash = sequences_may_clash(mark.moved_by, from);
  if (sequence <= mark.sequence && taken_at <= mark.latest)
    return may_clash || taken_at <= mark.shared_until ? Verdict::kUnsure : Verdict::kRepeat;
  mark = {sequence, std::max(mark.latest, taken_at), from, may_clash ? mark.latest : mark.shared_until};
  return Verdict::kNew;
}

Changes LaneMarks::take_changes() {
  Changes changes;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (!touched_.test(lane)) continue;
    const Mark& mark = marks_.at(lane);
    std::string value;
    put_fixed(value, kMarkVersion);
    put_varint(value, mark.sequence);
    put_fixed(value, to_millis(mark.latest));
    put_fixed(value, mark.moved_by.fingerprint);
    put_fixed(value, static_cast<std::uint8_t>(mark.moved_by.names_branch));
    put_fixed(value, to_millis(mark.shared_until));
    if (mark.moved_by.adoption_tag != 0) {
      put_fixed(value, mark.moved_by.adoption_tag);
      put_fixed(value, static_cast<std::uint8_t>(mark.moved_by.detached));
    }
    changes.put(key_prefix_ + static_cast<char>(lane), value);
  }
  touched_.reset();
  return changes;
}

}  // namespace baton::gateway
