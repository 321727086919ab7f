#pragma once

#include <memory>
#include <vector>

#include "base/scheduler.h"

namespace baton::session {

// Tasks that wait for something which the first of them may use up, such as room in a connection's output.
class WaitList {
 public:
  // Dropping the handle cancels the task.
  [[nodiscard]] Handle add(Task task);
  // Runs the tasks that wait now. The first one runs last, so that tasks which wait again take turns.
  void wake();

  // Cancelled tasks count until the list next needs their places.
  [[nodiscard]] std::size_t size() const { return tasks_.size(); }

 private:
  std::vector<std::weak_ptr<Task>> tasks_;
};

}  // namespace baton::session
