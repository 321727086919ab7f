#include "broker/queues/schedule.h"

#include <algorithm>
#include <utility>

namespace baton::queues {
namespace {

// The wall clock may be set while a timer runs.
constexpr Duration kLongestScheduleSleep = 10s;

}  // namespace

Schedule::Schedule(Context& context, ScheduleTally tally, Events events)
    : context_(context), tally_(tally), events_(std::move(events)) {
  plan();
}

void Schedule::add(const Message& message, WallTime due) {
  if (tally_.id == 0) tally_.id = context_.batcher.new_id();
  const DuePlace place{static_cast<std::uint64_t>(to_millis(due)), tally_.next_sequence++};
  context_.batcher.changes().insert(scheduled_key(tally_.id, place), message_head(message, false),
                                    message.payload);
  tally_.bytes += message.payload.size();
  first_added_ = std::min(first_added_.value_or(place), place);
  if (tally_.count++ == 0 || place < tally_.first) {
    tally_.first = place;
    plan();
  }
  events_.on_change();
}

void Schedule::clear() {
  if (tally_.count == 0) return;
  context_.batcher.changes().remove_range(scheduled_key(tally_.id, {}), scheduled_key(tally_.id + 1, {}));
  tally_ = {};
  lifetime_.renew();
  timer_.reset();
  in_round_ = false;
  events_.on_change();
}

void Schedule::plan() {
  if (in_round_ || tally_.count == 0) return;
  const Duration wait = from_millis(static_cast<std::int64_t>(tally_.first.due)) - context_.loop.wall_time();
  if (wait <= 0ms) {
    timer_ = context_.loop.after(0ms, [this] { begin_round(); });
  } else {
    timer_ = context_.loop.after(std::min(wait, kLongestScheduleSleep), [this] { plan(); });
  }
}

void Schedule::begin_round() {
  in_round_ = true;
  first_added_.reset();
  // Only then does the disk show all that was added, and nothing that the last round removed.
  context_.batcher.when_committed(lifetime_.guard([this] {
    const auto now = static_cast<std::uint64_t>(to_millis(context_.loop.wall_time()));
    const DuePlace beyond = std::max(DuePlace{now + 1, 0}, tally_.first);
    context_.loader.scan({.table = Table::kMessages,
                          .from = scheduled_key(tally_.id, tally_.first),
                          .to = scheduled_key(tally_.id, beyond)},
                         lifetime_.guard([this, beyond](Rows due) { promote(std::move(due), beyond); }));
  }));
}

void Schedule::promote(Rows due, DuePlace beyond) {
  std::uint64_t bytes = 0;
  for (const Row& row : due.rows) bytes += row.value.size();
  if (bytes > 0 && !context_.disk.takes_move(DiskBudget::Move::kToConsumers, bytes))
    return context_.disk.when_move_fits(DiskBudget::Move::kToConsumers, bytes,
                                        lifetime_.guard([this] { begin_round(); }));
  context_.disk.on_moved(DiskBudget::Move::kToConsumers, bytes);
  for (Row& row : due.rows) {
    context_.batcher.changes().remove(row.key);
    tally_.count -= std::min<std::uint64_t>(tally_.count, 1);
    if (auto message = take_message(row.value)) {
      tally_.bytes -= std::min<std::uint64_t>(tally_.bytes, message->payload.size());
      events_.on_due(std::move(*message));
    } else {
      if (tally_.count == 0) tally_.bytes = 0;  // The size that it was counted with is not known.
      events_.on_unreadable(row);
    }
  }
  events_.on_change();
  context_.batcher.hurry();
  context_.batcher.split_if_large();
  if (due.more) return end_round(due_place(due.rows.back().key));
  context_.loader.scan(
      {.table = Table::kMessages,
       .from = scheduled_key(tally_.id, beyond),
       .to = scheduled_key(tally_.id + 1, {}),
       .max_rows = 1},
      lifetime_.guard([this](const Rows& next) {
        end_round(next.rows.empty() ? std::nullopt : std::optional(due_place(next.rows[0].key)));
      }));
}

void Schedule::end_round(std::optional<DuePlace> first_left) {
  in_round_ = false;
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
