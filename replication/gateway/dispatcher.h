#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "net/link.h"
#include "replication/gateway/definition.h"
#include "replication/gateway/outgoing_message.h"
#include "replication/gateway/protocol.h"

namespace baton::gateway {

namespace wire {
class Refusal;
}

// One of a sender's connections. It only carries out what the sender decides.
class Dispatcher {
 public:
  struct Target {
    Address receiver;
    net::Expectation expected;
    Duration delay;  // How long to wait before dialling.
    Duration timeout;
    std::string sender_name;
    Branch branch;                 // The link carries only the messages of this branch.
    BranchId current_branch;       // The branch that takes the sender's new messages.
    std::optional<Pin> only_copy;  // If set, another copy of this pin's journal is refused.
  };

  // What a receiver says about its journal. The first release says nothing.
  struct Report {
    std::optional<Position> position;
    std::optional<BranchEnds> stored;
  };

  // A connect() ends in on_failed, in on_met_copy, or in on_connected and later on_lost. No event runs inside
  // a call to the dispatcher.
  struct Events {
    std::function<void(const std::string& cause, const std::optional<net::Identity>& met)> on_failed;
    std::function<void(const net::Identity&)> on_met_copy;
    std::function<void(const net::Identity&, const Report&)> on_connected;
    std::function<void(const Report&)> on_report;        // It must not call the dispatcher.
    std::function<void(const Parked&)> on_acknowledged;  // The oldest batch in flight is committed.
    std::function<void(const std::string& waits_for)> on_heartbeat;
    std::function<void(const std::string& cause)> on_lost;
  };

  virtual ~Dispatcher() = default;

  // Both end any earlier dial or link, which then causes no more events.
  virtual void connect(Target target, Events events) = 0;
  virtual void disconnect() = 0;
  // Does nothing once the link is lost.
  virtual void send(std::vector<OutgoingMessage> batch) = 0;
};

// A dispatcher on the caller's loop. It counts as connected once the receiver has answered its Open.
class LinkDispatcher final : public Dispatcher {
 public:
  LinkDispatcher(Scheduler& loop, net::Dialer& dialer) : loop_(loop), dialer_(dialer) {}

  void connect(Target target, Events events) override;
  void disconnect() override;
  void send(std::vector<OutgoingMessage> batch) override;

 private:
  void on_dialled(net::DialResult result);
  void on_frame(std::string_view bytes);
  void on_refused(const wire::Refusal& refusal);
  void beat();
  void leave_copy();
  void end(const std::string& cause, const std::optional<net::Identity>& met = {});

  Scheduler& loop_;
  net::Dialer& dialer_;
  Target target_;
  Events events_;
  Handle pending_;  // The delay, the dial or the next heartbeat.
  std::unique_ptr<net::Link> link_;
  bool open_ = false;
  std::size_t in_flight_ = 0;
};

}  // namespace baton::gateway
