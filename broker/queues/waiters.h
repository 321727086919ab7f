#pragma once

#include <utility>
#include <vector>

#include "base/slicer.h"

namespace baton::queues {

// Tasks that wait for the same thing. There may be one for each producer, so they run in slices.
class Waiters {
 public:
  explicit Waiters(Slicer& slicer) : slicer_(slicer) {}

  void add(Task task) { tasks_.push_back(std::move(task)); }

  void wake() {
    for (Task& task : std::exchange(tasks_, {})) slicer_.post(std::move(task));
  }

 private:
  Slicer& slicer_;
  std::vector<Task> tasks_;
};

}  // namespace baton::queues
