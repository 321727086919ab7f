#pragma once

#include <memory>
#include <optional>
#include <string>

#include "member/following.h"
#include "member/incoming_links.h"
#include "member/live.h"
#include "member/search.h"

namespace baton {

// A member's part in its group for as long as its journal is open. It is in one of three states: Search,
// Following or Live. Following and Live always end in a new Search, so no state needs a restart to leave. It
// does no I/O of its own.
class Membership {
 public:
  struct Events {
    Task on_change;    // status() may have changed.
    Task on_withdraw;  // The client listeners are about to close.
  };

  // No event comes from inside the constructor or the destructor.
  Membership(MemberContext context, Events events);
  ~Membership();

  void on_quorum_change();
  void accept(std::unique_ptr<net::Link> link) { incoming_links_.accept(std::move(link)); }
  void switchover(Done done);
  // Both throw an Error unless this member is live. See Member.
  void finish_upgrade() { live().finish_upgrade(); }
  void forget(const std::string& name) { live().forget(name); }
  // `stopped` runs once the role is given up, within failure_timeout.
  void stop(Task stopped);

  [[nodiscard]] MemberStatus status() const;
  [[nodiscard]] UpgradeStatus upgrade_status() const;

 private:
  static constexpr Duration kDelayAfterFault = 1s;
  // After a failed start of the service, the member reports for this long that it cannot take over. It then
  // offers to again, since only another start shows whether the cause is gone.
  static constexpr Duration kStartFailureMemory = 30s;

  void search(const Search::Options& options, std::string reason);
  void follow(std::unique_ptr<net::Link> link);
  void on_link_ended(const LinkEnd& end);
  void go_live(std::string lock, const std::optional<Activation>& previous);
  void on_role_ended(const std::string& cause, bool handed_over);
  [[nodiscard]] message::PeerStatus answer(const net::Identity& asker);
  [[nodiscard]] Live& live();
  void end_switchover(const std::string& error);

  MemberContext context_;
  Events events_;
  // At most one of these three exists.
  std::unique_ptr<Search> search_;
  std::unique_ptr<Following> following_;
  std::unique_ptr<Live> live_;
  IncomingLinks incoming_links_;

  MemberStatus searching_;
  std::string warning_;
  std::string start_failure_;  // Why it could not serve when it last had the role.
  Handle start_failure_timer_;
  Done switchover_;
  Handle switchover_deadline_;
  bool stopping_ = false;
  Task stopped_;
};

}  // namespace baton
