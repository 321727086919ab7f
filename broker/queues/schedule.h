#pragma once

#include <functional>
#include <optional>

#include "broker/queues/context.h"
#include "broker/queues/stored.h"

namespace baton::queues {

// A queue's messages that are not due yet. They wait on the disk in the order of their times, and only the
// first time is kept in memory.
class Schedule {
 public:
  struct Events {
    Task on_change;                                 // tally() has changed, in the open batch.
    std::function<void(const Row&)> on_unreadable;  // As on_due, for a row that cannot be decoded.
    std::function<void(Message)> on_due;            // The open batch removes it from the schedule.
  };

  Schedule(Context& context, ScheduleTally tally, Events events);

  [[nodiscard]] const ScheduleTally& tally() const { return tally_; }

  void add(const Message& message, WallTime due);
  void clear();

 private:
  void plan();
  void begin_round();
  void promote(Rows due, DuePlace beyond);
  void end_round(std::optional<DuePlace> first_left);

  Context& context_;
  ScheduleTally tally_;
  Events events_;
  Handle timer_;
  bool in_round_ = false;
  std::optional<DuePlace> first_added_;  // During the round, so that its reads may have missed it.
  Lifetime lifetime_;
};

}  // namespace baton::queues
