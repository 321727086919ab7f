#pragma once

#include <utility>

#include "base/scheduler.h"

namespace baton {

// Reports a condition only once it has been true for a whole period, so that a brief one is ignored.
class Debouncer {
 public:
  Debouncer(Scheduler& loop, Duration period, Task on_lasted)
      : loop_(loop), period_(period), on_lasted_(std::move(on_lasted)) {}

  void update(bool condition) {
    if (!condition) {
      timer_.reset();
      lasted_ = false;
    } else if (!timer_) {
      timer_ = loop_.after(period_, [this] {
        lasted_ = true;
        on_lasted_();
      });
    }
  }

  // The condition has been true for the period, and still is.
  [[nodiscard]] bool lasted() const { return lasted_; }

 private:
  Scheduler& loop_;
  Duration period_;
  Task on_lasted_;
  Handle timer_;
  bool lasted_ = false;
};

}  // namespace baton
