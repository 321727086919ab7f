#include "broker/queues/schedule.h"

#include <algorithm>
#include <utility>

#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

// The wall clock may be set while a timer runs.
constexpr Duration kLongestScheduleSleep = 10s;
constexpr std::size_t kDueRowsPerRound = 4096;

}  // namespace

Schedule::Schedule(Context& context, DeadLetters& dead_letters, Queue& queue, ScheduleTally tally)
    : context_(context), dead_letters_(dead_letters), queue_(queue), tally_(tally) {
  plan();
}

void Schedule::add(const StoredMessage& stored, WallTime due) {
  if (tally_.id == 0) tally_.id = context_.batcher.new_id();
  const DuePlace place{static_cast<std::uint64_t>(to_millis(due)), tally_.next_sequence++};
  queue_.write_row(scheduled_key(tally_.id, place), stored);
  tally_.bytes += stored.size();
  first_added_ = std::min(first_added_.value_or(place), place);
  if (tally_.count++ == 0 || place < tally_.first) {
    tally_.first = place;
    plan();
  }
  queue_.on_change();
}

void Schedule::remove(Removal removal) {
  removals_.push_back(std::move(removal));
  plan();
}

void Schedule::begin_removal() {
  busy_ = true;
  timer_.reset();
  const auto on_row = [this](const LoadedRows& found) {
    if (found.rows.empty()) return end_removal(0);
    context_.decoder.decode(queue_.definition().name, found.rows, Need::kPayloads, 0,
                            lifetime_.guard([this, key = found.rows.front().key](const Page& page) {
                              remove_row(key, page.front().second);
                            }));
  };
  context_.batcher.when_committed(lifetime_.guard([this, on_row] {
    const DuePlace place = removals_.front().place;
    scan(place, scheduled_key(tally_.id, place) + '\0', 1, on_row);
  }));
}

void Schedule::remove_row(const std::string& key, const StoredMessage& stored) {
  if (context_.batcher.congested())
    return context_.progress_waiters.add(lifetime_.guard([this, key, stored] { remove_row(key, stored); }));
  const Removal& removal = removals_.front();
  const Message& message = *stored.message;
  if (removal.filter && !removal.filter(message, message.failed_deliveries)) return end_removal(0);
  if (removal.forward) {
    const std::uint64_t bytes = context_.bodies.bytes_to_move(stored.body.body_id, stored.size());
    if (message.unreadable || !context_.disk.takes_move(DiskBudget::Move::kAside, bytes))
      return end_removal(0);
    context_.disk.on_moved(DiskBudget::Move::kAside, bytes);
  }
  context_.batcher.changes().remove(key);
  if (stored.shared()) context_.bodies.release(stored.body.body_id);
  tally_.count -= std::min<std::uint64_t>(tally_.count, 1);
  tally_.bytes -= tally_.count == 0 ? tally_.bytes : std::min(tally_.bytes, stored.size());
  queue_.on_change();
  if (removal.forward) removal.forward(message, {stored.body.body_id, stored.size()});
  end_removal(1);
}

void Schedule::end_removal(std::uint64_t removed) {
  context_.batcher.when_committed([done = std::move(removals_.front().done), removed] { done(removed); });
  removals_.pop_front();
  busy_ = false;
  plan();
}

void Schedule::clear() {
  if (tally_.count == 0 && removals_.empty()) return;
  for (Removal& removal : std::exchange(removals_, {}))
    context_.batcher.when_committed([done = std::move(removal.done)] { done(0); });
  if (queue_.has_references() && context_.batcher.feature_level() >= FeatureLevel::k2) {
    context_.dropped_schedules.add(tally_.id, scheduled_key(tally_.id, tally_.first));
  } else {
    context_.batcher.changes().remove_range(scheduled_key(tally_.id, {}), scheduled_key(tally_.id + 1, {}));
  }
  tally_ = {};
  lifetime_.renew();
  timer_.reset();
  busy_ = awaits_room_ = false;
  queue_.on_change();
}

void Schedule::plan() {
  if (busy_) return;
  if (!removals_.empty()) return begin_removal();
  if (tally_.count == 0 || awaits_room_) return;
  const Duration wait = from_millis(static_cast<std::int64_t>(tally_.first.due)) - context_.loop.wall_time();
  if (wait <= 0ms) {
    timer_ = context_.loop.after(0ms, [this] { begin_round(); });
  } else {
    timer_ = context_.loop.after(std::min(wait, kLongestScheduleSleep), [this] { plan(); });
  }
}

void Schedule::begin_round() {
  busy_ = true;
  first_added_.reset();
  // Only after the commit does the disk show all that was added, and nothing that the last round removed.
  context_.batcher.when_committed(lifetime_.guard([this] {
    const auto now = static_cast<std::uint64_t>(to_millis(context_.loop.wall_time()));
    const DuePlace beyond = std::max(DuePlace{now + 1, 0}, tally_.first);
    scan(tally_.first, scheduled_key(tally_.id, beyond), kDueRowsPerRound,
         [this, beyond](const LoadedRows& due) { on_due_rows(due, beyond); });
  }));
}

void Schedule::scan(DuePlace from, std::string to, std::size_t max_rows, DiskReader::OnRows done) {
  context_.disk_reader.scan_messages(
      {.from = scheduled_key(tally_.id, from), .to = std::move(to), .max_rows = max_rows},
      std::min(tally_.bytes, context_.largest_row()), lifetime_.guard(std::move(done)));
}

void Schedule::on_due_rows(const LoadedRows& due, DuePlace beyond) {
  // Thousands of queues may be due at the same moment.
  if (context_.batcher.congested())
    return context_.progress_waiters.add(lifetime_.guard([this, due, beyond] { on_due_rows(due, beyond); }));
  std::uint64_t bytes = 0;
  for (const LoadedRow& row : due.rows) bytes += row.value.size();
  if (bytes > 0 && !context_.disk.takes_move(DiskBudget::Move::kToConsumers, bytes)) return await_room(bytes);
  context_.disk.on_moved(DiskBudget::Move::kToConsumers, bytes);
  for (const LoadedRow& row : due.rows) move_to_queue(row);
  queue_.on_change();
  context_.batcher.hurry();
  context_.batcher.split_if_large();
  if (due.more) return end_round(due_place(due.rows.back().key));
  scan(beyond, scheduled_key(tally_.id + 1, {}), 1, [this](const LoadedRows& next) {
    end_round(next.rows.empty() ? std::nullopt : std::optional(due_place(next.rows[0].key)));
  });
}

// The round is given up, so that an operator can remove messages meanwhile.
void Schedule::await_room(std::uint64_t bytes) {
  busy_ = false;
  awaits_room_ = true;
  context_.disk.when_move_fits(DiskBudget::Move::kToConsumers, bytes, lifetime_.guard([this] {
    awaits_room_ = false;
    plan();
  }));
  plan();
}

// A row that refers to a shared body hands its reference on to the new row, so the body is not even read.
void Schedule::move_to_queue(const LoadedRow& row) {
  StoredMessage stored = context_.decoder.decode_head(queue_.definition().name, row);
  context_.batcher.changes().remove(row.key);
  tally_.count -= std::min<std::uint64_t>(tally_.count, 1);
  if (stored.message->unreadable) {
    if (tally_.count == 0) tally_.bytes = 0;  // The size that it was counted with is not known.
    return dead_letters_.route(queue_, {*stored.message, {}, DeadCause::kUnreadable});
  }
  tally_.bytes -= std::min(tally_.bytes, stored.size());
  queue_.add_due(std::move(stored));
}

void Schedule::end_round(std::optional<DuePlace> first_left) {
  busy_ = false;
  if (first_added_) first_left = std::min(first_left.value_or(*first_added_), *first_added_);
  if (first_left) {
    tally_.first = *first_left;
  } else {
    tally_.count = 0;
    tally_.bytes = 0;
  }
  plan();
}

}  // namespace baton::queues
