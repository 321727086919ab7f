#pragma once

#include <optional>

#include "replication/messages.h"

namespace baton {

// How far the wall clock at the other end of a link is ahead of the one here.
//
// A reading that arrives is too old by its time on the way, so it gives a lower bound. The other end sends
// its own lower bound back, which is an upper bound here. The estimate starts at zero and moves only as far
// as the bounds force it, so a slow link or a frozen process is never taken for a wrong clock.
class ClockOffset {
 public:
  // What to send at `now`.
  [[nodiscard]] message::ClockReading reading(WallTime now) const { return {now, lower_bound_}; }
  // True if estimate() has changed.
  bool learn(const message::ClockReading& theirs, WallTime now);

  // Empty until readings have gone both ways.
  [[nodiscard]] std::optional<Duration> estimate() const { return estimate_; }

 private:
  // Covers the rounding of both clocks.
  static constexpr Duration kSlack = 2ms;

  std::optional<Duration> lower_bound_;
  std::optional<Duration> estimate_;
};

}  // namespace baton
