#pragma once

#include <thread>

#include "base/lifetime.h"
#include "net/event_loop.h"
#include "net/link_dialer.h"
#include "replication/gateway/dispatcher.h"

namespace baton::gateway {

// A LinkDispatcher on a thread and loop of its own, which takes encoding, TLS and the socket off the broker's
// loop. The thread never blocks, so destruction is prompt whatever the other site does.
class DispatcherThread final : public Dispatcher {
 public:
  // Calls come from `home`, and events go to it. `options.identity` is called on the new thread. Throws an
  // Error if the process has no thread or descriptors to spare.
  static std::unique_ptr<Dispatcher> start(Scheduler& home, net::LinkOptions options);

  DispatcherThread(Scheduler& home, net::LinkOptions options);
  ~DispatcherThread() override;

  void connect(Target target, Events events) override;
  void disconnect() override;
  void send(std::vector<Parcel> batch) override;

 private:
  Scheduler& home_;
  Lifetime connection_;
  net::EventLoop loop_;
  net::LinkDialer dialer_;
  LinkDispatcher dispatcher_{loop_, dialer_};
  std::thread thread_;
};

}  // namespace baton::gateway
