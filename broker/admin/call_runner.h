#pragma once

#include <memory>
#include <optional>

#include "broker/admin/admission.h"
#include "broker/admin/command_receiver.h"
#include "broker/admin/forwarder.h"

namespace baton::admin {

// Decides where an API call runs: here, or on the live member.
class CallRunner {
 public:
  CallRunner(Scheduler& loop, const RouteTable& routes, GroupView& group_view)
      : loop_(loop),
        routes_(routes),
        group_view_(group_view),
        admission_(loop, group_view),
        receiver_(loop, routes, group_view, admission_) {}

  // Call this once the journal is open, since a link's handshake needs the member's identity from it.
  void start_forwarding(net::Dialer& dialer, const config::HaSettings& ha) {
    forwarder_.emplace(loop_, dialer, routes_, group_view_, ha);
  }

  // What this member answers when another asks for its MemberReport.
  void report_with(std::function<std::string()> report) { receiver_.report = std::move(report); }

  void dispatch(const Call& call, const Reply& reply);
  // Takes a link that a peer dialled for Purpose::kCommand.
  void accept(std::unique_ptr<net::Link> link) { receiver_.accept(std::move(link)); }

 private:
  Scheduler& loop_;
  const RouteTable& routes_;
  GroupView& group_view_;
  Admission admission_;
  CommandReceiver receiver_;
  std::optional<Forwarder> forwarder_;
};

}  // namespace baton::admin
