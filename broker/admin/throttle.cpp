#include "broker/admin/throttle.h"

#include <utility>

namespace baton::admin {

void Throttle::add(Task task) {
  steps_.emplace_back([run = std::move(task)] {
    run();
    return false;
  });
  if (!working_) work();
}

void Throttle::repeat(Step step) {
  steps_.push_front(std::move(step));
  if (!working_) work();
}

void Throttle::work() {
  working_ = true;
  while (!steps_.empty() && worked_ < kSlice) {
    const Instant start = loop_.now();
    Step step = std::move(steps_.front());
    steps_.pop_front();
    if (step()) steps_.push_front(std::move(step));
    worked_ += loop_.now() - start;
  }
  working_ = worked_ >= kSlice;
  if (working_)
    pause_ = loop_.after(std::chrono::floor<Duration>(std::exchange(worked_, {})), [this] { work(); });
}

}  // namespace baton::admin
