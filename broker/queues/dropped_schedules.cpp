#include "broker/queues/dropped_schedules.h"

#include <utility>

namespace baton::queues {

void DroppedSchedules::add(std::uint64_t schedule_id, std::string first_key) {
  dropped_.push_back({schedule_id, std::move(first_key)});
  store(dropped_.back());
  if (dropped_.size() == 1) read_next_page();
}

void DroppedSchedules::store(const Dropped& dropped) {
  batcher_.changes().put(state_key(StateRow::kDroppedSchedule, dropped.schedule_id), dropped.next_key);
}

void DroppedSchedules::read_next_page() {
  // Before the commit, the disk may lack the schedule's last rows, or show rows that have become due.
  batcher_.after_commit([this] {
    const Dropped& first = dropped_.front();
    disk_.scan_messages({.from = first.next_key, .to = scheduled_key(first.schedule_id + 1, {})},
                        largest_row_, [this](const LoadedRows& page) { remove_rows(page); });
  });
}

void DroppedSchedules::remove_rows(const LoadedRows& page) {
  for (const LoadedRow& row : page.rows) {
    batcher_.changes().remove(row.key);
    if (const auto sharing = decode_sharing_message(row.value)) bodies_.release(sharing->body.body_id);
  }
  Dropped& first = dropped_.front();
  if (page.more) {
    first.next_key = page.rows.back().key + '\0';
    store(first);
  } else {
    batcher_.changes().erase(state_key(StateRow::kDroppedSchedule, first.schedule_id));
    dropped_.pop_front();
  }
  if (!dropped_.empty()) read_next_page();
}

}  // namespace baton::queues
