#include "tests/sim/world.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/assert.h"

namespace baton::sim {
namespace {

World* current_world = nullptr;

std::size_t trace_lines() {
  static const char* const lines = std::getenv("BATON_TRACE_LINES");  // NOLINT(concurrency-mt-unsafe)
  return lines != nullptr ? std::strtoull(lines, nullptr, 10) : 200;
}

}  // namespace

// All of the product's randomness comes from OpenSSL's RAND_bytes(). The simulator is linked so that those
// calls come here instead.
extern "C" int __wrap_RAND_bytes(unsigned char* bytes, int count) {  // NOLINT(readability-identifier-naming)
  BATON_ASSERT(current_world != nullptr);
  std::generate_n(bytes, count, [] { return static_cast<unsigned char>(current_world->random()); });
  return 1;
}

World::World(std::uint64_t seed) : random_(seed) {
  BATON_ASSERT(current_world == nullptr);
  current_world = this;
}

World::~World() { current_world = nullptr; }

Instant World::read_clock() {
  if (slow_processor_ && chance(1)) now_ = within(6ms);
  return now_;
}

bool World::step(Instant limit) {
  if (events_.empty() || events_.begin()->first > limit) {
    now_ = std::max(now_, limit);
    return false;
  }
  const auto event = events_.extract(events_.begin());
  now_ = std::max(now_, event.key());
  note(now_.time_since_epoch().count());
  event.mapped()();
  for (const Task& check : checks_) check();
  throw_if_violated();
  return true;
}

void World::run_steps(std::size_t count) {
  for (; count > 0; --count) step(now_ + 1h);
}

void World::run_for(Duration duration) {
  for (const Instant limit = now_ + duration; step(limit);) {
  }
}

void World::run_until(const std::string& what, const std::function<bool()>& done, Duration limit) {
  for (const Instant end = now_ + limit; !done();) {
    if (!step(end)) violate("stuck: expected within {} that {}", format_duration(limit), what);
    throw_if_violated();
  }
}

void World::record(const std::string& line) {
  if (!trace_.empty() && trace_.size() >= trace_lines()) trace_.pop_front();
  trace_.push_back(
      fmt::format("{:9.4f} {}\n", std::chrono::duration<double>(now_ - Instant{}).count(), line));
}

void World::throw_if_violated() const {
  if (!violation_) return;
  std::string text = *violation_ + "\n";
  for (const std::string& line : trace_) text += line;
  throw Violation(text);
}

Handle Process::after(Duration delay, Task task) {
  auto handle = std::make_shared<Task>(std::move(task));
  at(world_.now() + delay, [weak = std::weak_ptr(handle)] {
    if (const auto held = weak.lock()) (*held)();
  });
  return handle;
}

void Process::at(Instant time, Task task) {
  world_.at(time, [self = shared_from_this(), task = std::move(task)]() mutable {
    if (self->ended_) return;
    // Behind those that waited, so that a link's frames keep their order.
    if (self->frozen_ || !self->waiting_.empty()) return self->waiting_.push_back(std::move(task));
    task();
  });
}

void Process::thaw() {
  frozen_ = false;
  world_.at(world_.now(), [self = shared_from_this()] {
    if (self->frozen_ || self->waiting_.empty()) return;
    const Task task = std::move(self->waiting_.front());
    self->waiting_.pop_front();
    self->thaw();
    task();
  });
}

void Process::end() {
  ended_ = true;
  waiting_.clear();
}

}  // namespace baton::sim
