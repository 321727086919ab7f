#pragma once

#include "base/scheduler.h"

namespace baton {

// Measures how long the event loop keeps others waiting, by how late a frequent timer runs. That includes
// time in which the process was stopped, or got no processor.
class StallWatch {
 public:
  static constexpr Duration kTick = 10ms;
  static constexpr Duration kWindow = 60s;

  explicit StallWatch(Scheduler& loop) : loop_(loop), window_end_(loop.now() + kWindow) { tick_later(); }

  // In the last kWindow at least, and in twice that at most.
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
