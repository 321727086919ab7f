#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/gateway/dispatcher.h"

namespace baton::gateway {

namespace wire {
class Refusal;
}

// A dispatcher's dial and link to one address. It counts as connected once the receiver has answered its
// Open. Its calls and events follow the rules of Dispatcher.
class ReceiverLink {
 public:
  using Events = Dispatcher::Events;

  ReceiverLink(Scheduler& loop, net::Dialer& dialer) : loop_(loop), dialer_(dialer) {}

  // `address` and `delay` count instead of the target's.
  void connect(Address address, Duration delay, Dispatcher::Target target, Events events);
  void disconnect();
  void send(const std::vector<OutgoingMessage>& batch);

 private:
  void on_dialled(net::DialResult result);
  void on_frame(std::string_view bytes);
  void on_refused(const wire::Refusal& refusal);
  void beat();
  void leave_copy();
  void end(const std::string& cause, const std::optional<net::Identity>& met = {});

  Scheduler& loop_;
  net::Dialer& dialer_;
  Address address_;
  Dispatcher::Target target_;
  Events events_;
  Handle pending_;  // The delay, the dial or the next heartbeat.
  std::unique_ptr<net::Link> link_;
  bool open_ = false;
  std::size_t in_flight_ = 0;
};

}  // namespace baton::gateway
