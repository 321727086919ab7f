#pragma once

#include <utility>
#include <vector>

#include "base/scheduler.h"

namespace baton {

// A loop whose clock moves only when a test says so. A turn also runs every timer, due or not.
struct SteppedLoop final : Scheduler {
  [[nodiscard]] Instant now() const override { return clock; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void post(Task task) override { posted.push_back(std::move(task)); }

  [[nodiscard]] Handle after(Duration /*delay*/, Task task) override {
    post(std::move(task));
    return nullptr;
  }

  void turn() {
    for (const Task& task : std::exchange(posted, {})) task();
  }

  Instant clock{};
  std::vector<Task> posted;
};

}  // namespace baton
