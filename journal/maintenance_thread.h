#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/worker.h"
#include "journal/directory_manager.h"
#include "journal/worker_calls.h"

namespace baton::journal {

// The thread on which the DirectoryManager works, as the event loop uses it. Work runs in the order of
// asking.
class MaintenanceThread {
 public:
  MaintenanceThread(Scheduler& loop, JournalOptions options);

  // Most of its calls may be made only from the work that is passed to this class.
  [[nodiscard]] DirectoryManager& manager() { return manager_; }
  // For callers whose callbacks must outlast drop_callbacks().
  [[nodiscard]] Worker& worker() { return worker_; }
  // Expires when this object is destroyed.
  [[nodiscard]] std::weak_ptr<void> watch() { return lifetime_.watch(); }

  template <typename Result>
  void run(std::function<std::optional<Result>()> work, std::function<void(Result)> done) {
    calls_.run<Result>(worker_, std::move(work), std::move(done));
  }
  // `done` gets the message of the exception that `work` threw, or an empty one.
  void attempt(Task work, Done done);
  // The work that was asked for still runs, but none of it is answered.
  void drop_callbacks();

  // Frees space that the journal no longer needs, step by step, until there is no more to do for now.
  void reclaim();
  // Keeps saved/ within its limit: now, and then every few seconds.
  void limit_saved();

 private:
  Scheduler& loop_;
  DirectoryManager manager_;
  bool reclaiming_ = false;
  Handle saved_timer_;
  WorkerCalls calls_;
  Lifetime lifetime_;
  Worker worker_{"journal-maint"};
};

}  // namespace baton::journal
