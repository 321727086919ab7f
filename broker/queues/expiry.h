#pragma once

#include <optional>

#include "broker/queues/sweep.h"

namespace baton::queues {

// Has a queue swept for expired messages that no consumer comes across. There is no index to pay for with
// each message: it keeps the first time at which one can expire, and spends a small share of the time
// sweeping.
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
  std::optional<WallTime> first_seen_;  // Since the sweep began.
  bool sweeping_ = false;
  Instant rest_until_{};
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton::queues
