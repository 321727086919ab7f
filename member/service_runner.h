#pragma once

#include <functional>
#include <string>

#include "member/service.h"
#include "replication/live_log.h"

namespace baton {

// Starts, drains and stops the Service on a LiveLog, for a live member and a standalone broker alike.
class ServiceRunner {
 public:
  // No event, and no `drained`, comes from inside a call to the runner.
  struct Events {
    Task on_serving;
    std::function<void(const std::string& cause)> on_failed;  // It has stopped. May destroy the runner.
  };

  ServiceRunner(Scheduler& loop, Service& service, LiveLog& live_log, Events events);
  ~ServiceRunner();

  // The service must be stopped. Loading begins once the whole log is committed.
  void start();
  // Stops taking work, and calls `drained` once all that was taken is committed. That may destroy the runner.
  void drain(Task drained);
  // The same, but consumers first get up to `grace` to settle what they hold, so that it does not come again.
  void drain_after_consumers(Duration grace, Task drained);
  // Closes the clients, and cancels a start or a drain.
  void stop();

  [[nodiscard]] bool serving() const { return phase_ == Phase::kServing; }

 private:
  enum class Phase { kStopped, kLoading, kServing, kDraining };

  void load();
  void await_consumers(Instant until, Task drained);
  void fail(const std::string& cause);
  void when_all_committed(Task next);
  void check_commits();

  Scheduler& loop_;
  Service& service_;
  LiveLog& live_log_;
  Events events_;
  Phase phase_ = Phase::kStopped;
  Task on_all_committed_;
  Handle grace_timer_;
  Lifetime lifetime_;
};

}  // namespace baton
