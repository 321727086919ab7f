#pragma once

#include "base/scheduler.h"

namespace baton {

// Measures stalls of the event loop, by how late a frequent timer runs. A stall includes time in which the
// process was stopped or got no processor.
class StallWatch {
 public:
  static constexpr Duration kTick = 10ms;
  static constexpr Duration kWindow = 60s;

  explicit StallWatch(Scheduler& loop) : loop_(loop), window_end_(loop.now() + kWindow) { tick_later(); }

  // The longest stall in the current window and the one before it.
  [[nodiscard]] Instant::duration longest() const;

 private:
  void tick_later();

  Scheduler& loop_;
  Instant window_end_;
  Instant::duration longest_{};
  Instant::duration longest_before_{};  // In the window before this one.
  Handle timer_;
};

}  // namespace baton
