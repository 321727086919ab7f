#pragma once

#include <functional>

#include "base/lifetime.h"
#include "base/time.h"

namespace baton {

using Task = std::function<void()>;

// The clock, timers and task queue that state machines use. The event loop implements it in the product, and
// a simulated clock in the simulator.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;

  // Runs `task` on the loop, after those posted before it. The only call that other threads may make.
  virtual void post(Task task) = 0;

  // Runs `task` once, unless the handle is dropped first. The task may drop or replace its own handle.
  [[nodiscard]] virtual Handle after(Duration delay, Task task) = 0;
};

}  // namespace baton
