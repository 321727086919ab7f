#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/scheduler.h"

namespace baton::sim {

// A broken rule. Its message ends with the trace.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The simulated clock, the one source of randomness, and the trace. While a World exists, the product's
// random_number() draws from it too, so only one may exist at a time.
class World {
 public:
  explicit World(std::uint64_t seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] WallTime wall_time() const { return WallTime{elapsed({}, now_)}; }
  void at(Instant time, Task task) { events_.emplace(std::max(time, now_), std::move(task)); }
  // With a slow processor, time passes inside events too, so that work in slices runs out of time.
  void set_slow_processor(bool slow) { slow_processor_ = slow; }
  Instant read_clock();

  // These three throw a Violation after the event that breaks a rule.
  void run_steps(std::size_t count);
  void run_for(Duration duration);
  // Also throws, naming `what`, if `limit` passes first.
  void run_until(const std::string& what, const std::function<bool()>& done, Duration limit = 60s);

  // Runs `check` after every event.
  void add_check(Task check) { checks_.push_back(std::move(check)); }
  // Reports a broken rule. It does not throw, because product code may be on the stack.
  template <typename... Args>
  void violate(fmt::format_string<Args...> format, Args&&... args) {
    if (!violation_) violation_ = fmt::format(format, std::forward<Args>(args)...);
  }
  // Runs the next event, unless it lies after `limit`.
  bool step(Instant limit);

  std::uint64_t random() { return random_(); }
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  bool chance(unsigned percent) { return below(100) < percent; }
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }
  // A moment up to `longest` from now.
  Instant within(std::chrono::microseconds longest) {
    return now_ + std::chrono::microseconds(below(longest.count() + 1));
  }

  template <typename... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) {
    record(fmt::format(format, std::forward<Args>(args)...));
  }
  // Adds something that happened to digest(), by which two runs are compared.
  void note(std::uint64_t value) { digest_ = (digest_ ^ value) * 0x100000001b3; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  // Called just after a step of an advance or a grant. Faults at random times would rarely hit these moments.
  Task on_delicate_moment = [] {};

 private:
  void record(const std::string& line);
  void throw_if_violated() const;

  std::mt19937_64 random_;
  Instant now_;
  std::multimap<Instant, Task> events_;
  std::vector<Task> checks_;
  std::optional<std::string> violation_;
  std::deque<std::string> trace_;
  std::uint64_t digest_ = 0;
  bool slow_processor_ = false;
};

// One run of a member's process. Its events wait while it is frozen, and vanish when it ends.
class Process final : public Scheduler, public std::enable_shared_from_this<Process> {
 public:
  explicit Process(World& world) : world_(world) {}

  [[nodiscard]] Instant now() const override { return world_.read_clock(); }
  [[nodiscard]] WallTime wall_time() const override { return world_.wall_time() + clock_error; }
  void post(Task task) override { at(world_.now(), std::move(task)); }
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
