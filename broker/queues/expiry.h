#pragma once

#include <optional>

#include "broker/queues/sweep.h"

namespace baton::queues {

// Sweeps a queue for expired messages that no consumer comes across. An index by expiry time would cost a row
// for each message. Instead this keeps only the first time at which any message can expire, and rests between
// sweeps so that they take a small share of the time.
class Expiry {
 public:
  Expiry(Context& context, Sweeps& sweeps, Queue& queue, std::optional<WallTime> first);

  [[nodiscard]] std::optional<WallTime> first() const { return first_; }
  // A message that is, or will be, available expires at `time`.
  void expect(WallTime time);

 private:
  void plan();
  void sweep();
  void finish_sweep(Instant began);

  Context& context_;
  Sweeps& sweeps_;
  Queue& queue_;
  std::optional<WallTime> first_;
  std::optional<WallTime> first_seen_;  // The first expiry time seen since the sweep began.
  bool sweeping_ = false;
  Instant rest_until_{};
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton::queues
