#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "broker/admin/command_links.h"
#include "config/ha_settings.h"

namespace baton::admin {

// Has the live member execute a group command, at most once. The command goes to the member that is believed
// to be live. If that member refuses or cannot be dialled, the forwarder looks for another: first in the
// refusal's hint, then in ZooKeeper, then by probing the peers. It then sends the command a second and last
// time. A state machine without I/O.
class Forwarder {
 public:
  static constexpr int kMaxSends = 2;
  // How long to wait for ZooKeeper, and then for the peers, to say who is live.
  static constexpr Duration kSearchTimeout = 1s;

  Forwarder(Scheduler& loop, net::Dialer& dialer, const RouteTable& routes, GroupView& group_view,
            const config::HaSettings& ha);

  void forward(Call call, Reply reply);

 private:
  // One call that is being forwarded.
  struct Forwarding {
    Call call;
    Reply reply;
    int sends = 0;
    std::optional<MemberId> refuser;
    std::string failures;  // What has gone wrong so far, for the error message.
    std::vector<Handle> waits;
    std::size_t probes_left = 0;
    Lifetime step;  // Renewed by each step, so that late answers to an earlier one do nothing.

    Forwarding(Call to_forward, Reply to_answer) : call(std::move(to_forward)), reply(std::move(to_answer)) {}
  };
  using Slot = std::list<Forwarding>::iterator;

  [[nodiscard]] bool worth_trying(const Forwarding& forwarding,
                                  const std::optional<Registration>& candidate) const;
  [[nodiscard]] std::optional<Registration> best_guess() const;
  // Cancels what the current step waits for. If this member has become live meanwhile, it executes the call
  // here, erases the forwarding and returns false.
  bool next_step(Slot forwarding);
  void send_or_search(Slot forwarding, const std::optional<Registration>& candidate);
  void send(Slot forwarding, const Registration& to);
  void on_outcome(Slot forwarding, const Registration& to, CallOutcome outcome);
  void ask_zookeeper(Slot forwarding);
  void probe_peers(Slot forwarding);
  void give_up(Slot forwarding, const std::optional<Registration>& hint);

  Scheduler& loop_;
  net::Dialer& dialer_;
  const RouteTable& routes_;
  GroupView& group_view_;
  const std::string group_;
  const std::vector<Address> peers_;
  // The member that answered the last command, and what live_hint() said at that time. Until the hint
  // changes, commands keep going to that member, so that a caller reads its own writes.
  std::optional<Registration> answered_;
  std::optional<Registration> overruled_hint_;
  std::list<Forwarding> forwardings_;
  CommandLinks links_;
};

}  // namespace baton::admin
