#pragma once

#include <functional>
#include <map>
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

class ReceiverLink;

// One of a sender's connections. It only carries out what the sender decides.
class Dispatcher {
 public:
  struct Target {
    std::vector<Address> receivers;  // At least one, in the order in which to dial them.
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

  // How the search for a receiver ended.
  struct Found {
    Address address;
    bool passed_copy = false;  // Another copy of the pinned journal answered at another address.
  };

  // A connect() ends in on_failed, in on_met_copy, or in on_connected and later on_lost. No event runs inside
  // a call to the dispatcher.
  struct Events {
    std::function<void(const std::string& cause, const std::optional<net::Identity>& met)> on_failed;
    std::function<void(const net::Identity&, const Duration& ago)> on_met_copy;
    std::function<void(const net::Identity&, const Report&, const Found&)> on_connected;
    std::function<void(const Report&)> on_report;             // It must not call the dispatcher.
    std::function<void(const Undelivered&)> on_acknowledged;  // The oldest batch in flight is committed.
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

// A dispatcher on the caller's loop. It searches the target's addresses, and keeps the first link that a
// receiver accepts.
//
// The addresses are dialled in order, each as soon as the one before has failed or has had a short head
// start. The search fails once every address has failed. Until then those that have failed are dialled again,
// so that a silent address does not hide a member that goes live meanwhile.
class LinkDispatcher final : public Dispatcher {
 public:
  static constexpr Duration kHeadStart = 250ms;
  // A long list gets shorter head starts, so that every address is dialled within this time.
  static constexpr Duration kAllDialledWithin = 1s;
  static constexpr Duration kRedialDelay = 500ms;

  LinkDispatcher(Scheduler& loop, net::Dialer& dialer);
  ~LinkDispatcher() override;

  void connect(Target target, Events events) override;
  void disconnect() override;
  void send(std::vector<OutgoingMessage> batch) override;

 private:
  // What has happened since connect(). An index is a place in the target's addresses.
  struct Search {
    std::size_t dialled = 0;                      // How many addresses have had their first dial.
    std::map<std::size_t, std::string> failures;  // The last cause at each index.
    std::optional<net::Identity> met;             // The last wrong receiver.
    std::optional<net::Identity> copy;            // The first other copy of the pinned journal.
    Instant copy_met_at;
    Handle head_start;
    Handle copy_deadline;
  };

  void dial_next(Duration delay);
  void dial(std::size_t index, Duration delay);
  void on_connected(std::size_t index, const net::Identity& receiver, const Report& report);
  void on_met_copy(std::size_t index, const net::Identity& met);
  void on_failed(std::size_t index, const std::string& cause);
  void give_up();

  Scheduler& loop_;
  net::Dialer& dialer_;
  Target target_;
  Events events_;
  Search search_;
  // One for each index. None is ever removed, because connect() may be called inside a link's event.
  std::vector<std::unique_ptr<ReceiverLink>> links_;
  ReceiverLink* connected_ = nullptr;
};

}  // namespace baton::gateway
