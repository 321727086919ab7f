#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "base/worker.h"

namespace baton {

// The threads that hash passwords, at a lower priority than the rest of the process. Used on the event loop.
class PasswordThreads {
 public:
  // Each takes the memory of one hash while it works.
  static constexpr std::size_t kMaxThreads = 8;

  // One for each core that the process may use, by its affinity and its container's quota.
  static std::size_t default_count();

  PasswordThreads(Scheduler& loop, std::size_t count);

  [[nodiscard]] bool has_idle() const { return !idle_.empty(); }
  // Only while has_idle(). The thread is idle again when `done` is called, on the loop.
  // `better_hash` is set if the password matches one of Artemis's hashes.
  void check(std::string hash, std::string password,
             std::function<void(bool matches, const std::string& better_hash)> done);

 private:
  Scheduler& loop_;
  std::vector<Worker*> idle_;
  Lifetime lifetime_;
  std::deque<Worker> workers_;
};

}  // namespace baton
