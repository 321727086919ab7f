#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "base/scheduler.h"

namespace baton {

// Names the calling thread for debuggers and `top`. At most 15 characters count.
void name_this_thread(const std::string& name);

// A thread that runs blocking tasks in order, so that the event loop never has to. Callers bound the number
// of tasks that they have outstanding. Destruction waits for the running task and drops the rest.
class Worker {
 public:
  explicit Worker(const std::string& name);
  ~Worker();

  void post(Task task);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace baton
