#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/lifetime.h"
#include "replication/gateway/dispatcher.h"

namespace baton::gateway {

// A thread that runs one dispatcher. Destroying it stops the thread, and drops the tasks that still wait.
class DispatcherThread {
 public:
  virtual ~DispatcherThread() = default;

  virtual Scheduler& loop() = 0;
  // Only tasks on loop() may call it.
  virtual Dispatcher& dispatcher() = 0;
};

// Stands on the broker's loop for a dispatcher on another thread, which takes encoding, TLS and the socket
// off that loop. It posts calls to the thread, and posts the events back.
class DispatcherProxy final : public Dispatcher {
 public:
  DispatcherProxy(Scheduler& loop, std::unique_ptr<DispatcherThread> thread)
      : loop_(loop), thread_(std::move(thread)) {}

  void connect(Target target, Events events) override;
  void disconnect() override;
  void send(std::vector<OutgoingMessage> batch) override;

 private:
  Scheduler& loop_;
  Lifetime connection_;  // Renewed to drop the events that an earlier connection has already posted.
  std::unique_ptr<DispatcherThread> thread_;
};

}  // namespace baton::gateway
