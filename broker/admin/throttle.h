#pragma once

#include <cstddef>
#include <deque>
#include <functional>

#include "base/scheduler.h"

namespace baton::admin {

// Runs the work of admin requests on the loop in short slices, and pauses after each for as long as the slice
// took. Without this, one long answer or several at once could delay the member's heartbeats until its backup
// took over.
class Throttle {
 public:
  static constexpr Duration kSlice = 10ms;
  static constexpr std::size_t kMaxWaiting = 256;

  // A step does a little work, and returns true if it must be run again.
  using Step = std::function<bool()>;

  explicit Throttle(Scheduler& loop) : loop_(loop) {}

  [[nodiscard]] bool full() const { return steps_.size() >= kMaxWaiting; }
  // Runs `task` after the work that is already waiting. If there is none, it may run inside this call.
  void add(Task task);
  // Runs `step` until it returns false, before any waiting work, so that few answers are half built at a
  // time.
  void repeat(Step step);

 private:
  void work();

  Scheduler& loop_;
  std::deque<Step> steps_;
  Instant::duration worked_{};  // Since the last pause.
  bool working_ = false;        // Also true during a pause.
  Handle pause_;
};

}  // namespace baton::admin
