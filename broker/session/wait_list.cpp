#include "broker/session/wait_list.h"

#include <algorithm>
#include <utility>

namespace baton::session {

Handle WaitList::add(Task task) {
  if (tasks_.size() == tasks_.capacity()) {
    std::erase_if(tasks_, [](const std::weak_ptr<Task>& waiting) { return waiting.expired(); });
    tasks_.reserve(2 * tasks_.size());
  }
  auto shared = std::make_shared<Task>(std::move(task));
  tasks_.emplace_back(shared);
  return shared;
}

void WaitList::wake() {
  if (tasks_.empty()) return;
  auto tasks = std::exchange(tasks_, {});
  std::rotate(tasks.begin(), tasks.begin() + 1, tasks.end());
  for (const std::weak_ptr<Task>& waiting : tasks)
    if (const auto task = waiting.lock()) (*task)();
}

}  // namespace baton::session
