#include "tests/sim/world.h"

#include <utility>

namespace baton::sim {

bool World::step(Instant limit) {
  if (events_.empty() || events_.begin()->first > limit) {
    now_ = std::max(now_, limit);
    return false;
  }
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  event.mapped()();
  return true;
}

void World::record(const std::string& line) {
  if (trace_.size() == kTraceLines) trace_.pop_front();
  trace_.push_back(
      fmt::format("{:9.4f} {}\n", std::chrono::duration<double>(now_ - Instant{}).count(), line));
}

std::string World::trace_text() const {
  std::string text;
  for (const std::string& line : trace_) text += line;
  return text;
}

Handle Process::after(Duration delay, Task task) {
  auto handle = std::make_shared<Task>(std::move(task));
  at(now() + delay, [weak = std::weak_ptr(handle)] {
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
  world_.at(now(), [self = shared_from_this()] {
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
