#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/scheduler.h"

namespace baton::sim {

// The simulated clock, the one source of randomness, and the trace.
class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] Instant now() const { return now_; }
  void at(Instant time, Task task) { events_.emplace(std::max(time, now_), std::move(task)); }
  // Runs the next event, unless it lies after `limit`.
  bool step(Instant limit);

  std::uint64_t random() { return random_(); }
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  bool chance(unsigned percent) { return below(100) < percent; }
  // A moment up to `longest` from now.
  Instant within(std::chrono::microseconds longest) {
    return now_ + std::chrono::microseconds(below(longest.count() + 1));
  }

  template <typename... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) {
    record(fmt::format(format, std::forward<Args>(args)...));
  }
  [[nodiscard]] std::string trace_text() const;

  // Called where a step of an advance or a grant has just happened: windows too short for random faults.
  Task on_delicate_moment = [] {};

 private:
  static constexpr std::size_t kTraceLines = 150;

  void record(const std::string& line);

  std::mt19937_64 random_;
  Instant now_;
  std::multimap<Instant, Task> events_;
  std::deque<std::string> trace_;
};

// One run of a member's process. Its events wait while it is frozen, and vanish when it ends.
class Process final : public Scheduler, public std::enable_shared_from_this<Process> {
 public:
  explicit Process(World& world) : world_(world) {}

  [[nodiscard]] Instant now() const override { return world_.now(); }
  [[nodiscard]] WallTime wall_time() const override { return WallTime{elapsed({}, now()) + clock_error}; }
  void post(Task task) override { at(now(), std::move(task)); }
  [[nodiscard]] Handle after(Duration delay, Task task) override;

  void at(Instant time, Task task);
  void freeze() { frozen_ = true; }
  void thaw();
  void end();
  [[nodiscard]] bool frozen() const { return frozen_; }
  [[nodiscard]] bool ended() const { return ended_; }

  Duration clock_error{};  // Of its wall clock.

 private:
  World& world_;
  bool frozen_ = false;
  bool ended_ = false;
  std::deque<Task> waiting_;
};

}  // namespace baton::sim
