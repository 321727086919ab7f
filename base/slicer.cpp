#include "base/slicer.h"

#include <utility>

namespace baton {

void Slicer::post(Task task) {
  tasks_.push_back(std::move(task));
  plan_next_slice();
}

bool Slicer::has_time() {
  if (slice_end_) return loop_.now() < *slice_end_;
  slice_end_ = loop_.now() + kSlice;
  plan_next_slice();
  return true;
}

void Slicer::plan_next_slice() {
  if (!std::exchange(planned_, true)) loop_.post(lifetime_.guard([this] { run_slice(); }));
}

void Slicer::run_slice() {
  slice_end_ = loop_.now() + kSlice;
  // Tasks that are posted during this slice wait for the next turn, even if there is time left.
  for (std::size_t left = tasks_.size(); left > 0; --left) {
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
    if (!has_time()) break;
  }
  planned_ = false;
  if (tasks_.empty()) return slice_end_.reset();
  plan_next_slice();
}

}  // namespace baton
