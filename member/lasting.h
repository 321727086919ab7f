#pragma once

#include <utility>

#include "base/scheduler.h"

namespace baton {

// Tells a condition that has held for a while without a break from one that passes by itself.
class Lasting {
 public:
  Lasting(Scheduler& loop, Duration period, Task on_lasted)
      : loop_(loop), period_(period), on_lasted_(std::move(on_lasted)) {}

  void update(bool holds) {
    if (!holds) {
      timer_.reset();
      lasted_ = false;
    } else if (!timer_) {
      timer_ = loop_.after(period_, [this] {
        lasted_ = true;
        on_lasted_();
      });
    }
  }

  [[nodiscard]] bool lasted() const { return lasted_; }

 private:
  Scheduler& loop_;
  Duration period_;
  Task on_lasted_;
  Handle timer_;
  bool lasted_ = false;
};

}  // namespace baton
