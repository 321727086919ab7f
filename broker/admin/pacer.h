#pragma once

#include <cstddef>
#include <deque>
#include <functional>

#include "base/scheduler.h"

namespace baton::admin {

// Does operators' work on the loop in short slices, and rests as long as it has worked. Unpaced, one long
// answer or a few at once would silence the member until its backup took over.
class Pacer {
 public:
  static constexpr Duration kSlice = 10ms;
  static constexpr std::size_t kMaxWaiting = 256;

  // Does a little work, and returns whether there is more.
  using Step = std::function<bool()>;

  explicit Pacer(Scheduler& loop) : loop_(loop) {}

  [[nodiscard]] bool full() const { return steps_.size() >= kMaxWaiting; }
  // Runs `task` after those that wait, which may be inside this call.
  void add(Task task);
  // Repeats `step` ahead of those that wait, so that few answers are half made at a time.
  void repeat(Step step);

 private:
  void work();

  Scheduler& loop_;
  std::deque<Step> steps_;
  Instant::duration worked_{};  // Since the last rest.
  bool working_ = false;        // Or resting.
  Handle rest_;
};

}  // namespace baton::admin
