#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "broker/admin/command_links.h"
#include "config/ha_settings.h"

namespace baton::admin {

// Gets a group command executed, at most once, by the live member. It sends the command to its best guess. If
// that one refuses or cannot be dialled, it takes a trustworthy hint, or else asks ZooKeeper, or else probes
// the peers, and sends it once more. A state machine without I/O.
class Forwarder {
 public:
  static constexpr int kMaxSends = 2;
  // For each of the two ways of asking who is live.
  static constexpr Duration kSearchTimeout = 1s;

  Forwarder(Scheduler& loop, net::Dialer& dialer, const RouteTable& routes, GroupView& group_view,
            const config::HaSettings& ha);

  void forward(Call call, Reply reply);

 private:
  struct Errand {
    Call call;
    Reply reply;
    int sends = 0;
    std::optional<MemberId> refuser;
    std::string trouble;  // What went wrong so far, for the caller.
    std::vector<Handle> waits;
    std::size_t probes_left = 0;
    Lifetime step;  // Renewed by each step, so that late answers to an earlier one do nothing.

    Errand(Call errand_call, Reply errand_reply)
        : call(std::move(errand_call)), reply(std::move(errand_reply)) {}
  };
  using Slot = std::list<Errand>::iterator;

  [[nodiscard]] bool trusted(const Errand& errand, const std::optional<Registration>& candidate) const;
  [[nodiscard]] std::optional<Registration> best_guess() const;
  // Ends the step. False if the errand is over, because this member has become live and executed it.
  bool next_step(Slot errand);
  void send_or_search(Slot errand, const std::optional<Registration>& candidate);
  void send(Slot errand, const Registration& to);
  void on_outcome(Slot errand, const Registration& to, CallOutcome outcome);
  void ask_zookeeper(Slot errand);
  void probe_peers(Slot errand);
  void give_up(Slot errand, const std::optional<Registration>& hint);

  Scheduler& loop_;
  net::Dialer& dialer_;
  const RouteTable& routes_;
  GroupView& group_view_;
  const std::string group_;
  const std::vector<Address> peers_;
  // The member that answered last, and the hint that it proved wrong. While that hint stands, commands go to
  // the same member, so that a caller reads its own write.
  std::optional<Registration> answered_;
  std::optional<Registration> overruled_hint_;
  std::list<Errand> errands_;
  CommandLinks links_;
};

}  // namespace baton::admin
