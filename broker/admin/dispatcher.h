#pragma once

#include <memory>
#include <optional>

#include "broker/admin/admission.h"
#include "broker/admin/command_receiver.h"
#include "broker/admin/forwarder.h"

namespace baton::admin {

// Decides where an API call runs: here, or on the live member.
class Dispatcher {
 public:
  Dispatcher(Scheduler& loop, const Router& router, GroupSight& sight)
      : loop_(loop),
        router_(router),
        sight_(sight),
        admission_(loop, sight),
        receiver_(loop, router, sight, admission_) {}

  // Once the journal is open, since a link's handshake needs the member's identity.
  void start_forwarding(net::Dialer& dialer, const config::HaSettings& ha) {
    forwarder_.emplace(loop_, dialer, router_, sight_, ha);
  }

  void dispatch(const Call& call, const Reply& reply);
  // Takes a link that a peer dialled for Purpose::kCommand.
  void accept(std::unique_ptr<net::Link> link) { receiver_.accept(std::move(link)); }

 private:
  Scheduler& loop_;
  const Router& router_;
  GroupSight& sight_;
  Admission admission_;
  CommandReceiver receiver_;
  std::optional<Forwarder> forwarder_;
};

}  // namespace baton::admin
