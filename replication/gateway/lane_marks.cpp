#include "replication/gateway/lane_marks.h"

#include <fmt/core.h>

#include <algorithm>

namespace baton::gateway {
namespace {

constexpr std::uint8_t kMarkVersion = 1;

}  // namespace

LaneMarks::LaneMarks(JournalId sending_journal, SenderId sender)
    : key_prefix_(fmt::format("gateway/mark/{}/{}/", sending_journal.text(), sender.text())) {}

Scan LaneMarks::scan() const {
  static_assert(kLanes < 0xff);
  return {.from = key_prefix_, .to = key_prefix_ + '\xff', .max_rows = kLanes + 1};
}

bool LaneMarks::load(const Rows& rows) {
  for (const Row& row : rows.rows) {
    const auto lane = static_cast<std::uint8_t>(row.key.back());
    ByteReader reader(row.value);
    if (lane >= kLanes || reader.fixed<std::uint8_t>() != kMarkVersion) return false;
    marks_.at(lane) = {reader.varint(), from_millis(reader.fixed<std::int64_t>())};
    if (!reader.ok()) return false;
  }
  return true;
}

bool LaneMarks::advance(std::uint8_t lane, std::uint64_t sequence, WallTime taken_at) {
  Mark& mark = marks_.at(lane);
  // A repeat rewrites its mark too, so that its acknowledgement waits for an entry of its own.
  touched_.set(lane);
  if (sequence <= mark.sequence && taken_at <= mark.latest) return false;
  mark = {sequence, std::max(mark.latest, taken_at)};
  return true;
}

Changes LaneMarks::take_changes() {
  Changes changes;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (!touched_.test(lane)) continue;
    std::string value;
    put_fixed(value, kMarkVersion);
    put_varint(value, marks_.at(lane).sequence);
    put_fixed(value, to_millis(marks_.at(lane).latest));
    changes.put(key_prefix_ + static_cast<char>(lane), value);
  }
  touched_.reset();
  return changes;
}

}  // namespace baton::gateway
