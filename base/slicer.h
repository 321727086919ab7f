#pragma once

#include <deque>
#include <optional>

#include "base/lifetime.h"
#include "base/scheduler.h"

namespace baton {

// Spreads a burst of work over several turns of the event loop, so that timers and sockets, and with them the
// members' heartbeats, are served in between.
class Slicer {
 public:
  static constexpr Duration kSlice = 4ms;

  explicit Slicer(Scheduler& loop) : loop_(loop) {}

  // Runs `task` after the tasks that are already waiting, and never inside this call.
  void post(Task task);

  // Whether this turn's slice has time left for the caller to work directly. If not, the caller should post()
  // the work.
  [[nodiscard]] bool has_time();

 private:
  void plan_next_slice();
  void run_slice();

  Scheduler& loop_;
  std::deque<Task> tasks_;
  std::optional<Instant> slice_end_;  // Empty between slices.
  bool planned_ = false;
  Lifetime lifetime_;
};

}  // namespace baton
