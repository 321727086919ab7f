#pragma once

#include <memory>
#include <optional>
#include <string>

#include "member/awaited.h"
#include "member/following.h"
#include "member/incoming_links.h"
#include "member/live.h"
#include "member/search.h"
#include "member/site_commands.h"
#include "member/site_status.h"
#include "member/standby.h"

namespace baton {

// A member's part in its group for as long as its journal is open. It is in one of four states: Search,
// Following, Standby or Live. The last three always end in a new Search, so no state needs a restart to
// leave. It does no I/O of its own.
class Membership {
 public:
  struct Events {
    Task on_change;    // status() may have changed.
    Task on_withdraw;  // The client listeners are about to close.
  };

  // No event comes from inside the constructor or the destructor.
  Membership(MemberContext context, Events events);

  void on_quorum_change();
  // See Member.
  void change_settings(const config::HaSettings& ha, std::uint64_t checkpoint_rate);
  void accept(std::unique_ptr<net::Link> link) { incoming_links_.accept(std::move(link)); }
  // These four throw an Error unless this member is live. See Member.
  std::string switchover(const std::string& to, Done done);
  void finish_upgrade() { live().finish_upgrade(); }
  void forget(const std::string& name) { live().forget(name); }
  void repair_record(Done done) { live().repair_record(std::move(done)); }
  void site_command(const message::SiteRequest& request, SiteCommands::Reply reply) {
    site_commands_.run(request, std::move(reply));
  }
  // `stopped` runs once the role is given up, within failure_timeout.
  void stop(Task stopped);

  [[nodiscard]] MemberStatus status() const;
  [[nodiscard]] SiteStatus site_status() const {
    return site_status_of(context_, status(), record_, contact());
  }
  [[nodiscard]] UpgradeStatus upgrade_status() const;

 private:
  static constexpr Duration kDelayAfterFault = 1s;
  // Backups that notice a failure together start this far apart, so that the preferred one seldom has to
  // race.
  static constexpr Duration kTakeoverStagger = 30ms;
  // After a failed start of the service, the member reports for this long that it cannot take over. It then
  // offers to again, since only another start shows whether the cause is gone.
  static constexpr Duration kStartFailureMemory = 30s;

  void search(Search::Options options, std::string reason);
  void follow(std::unique_ptr<net::Link> link);
  void on_following_change();
  void on_link_ended(const LinkEnd& end);
  void stand_by(std::unique_ptr<net::Link> link, const std::string& source_site);
  void leave_source(const Search::Options& options, std::string reason);
  void go_live(std::string lock, const std::optional<Activation>& previous);
  void on_role_ended(const std::string& cause, Duration hold_off);
  void on_local_live(const std::string& name);
  void on_record(const QuorumView& view);
  void warn(const std::string& warning);
  void switch_site(const std::string& site, const Done& refused, Done done);
  void promote(const Search::Promotion& promotion, Done done);
  [[nodiscard]] message::PeerStatus answer(const net::Identity& asker);
  [[nodiscard]] std::optional<SourceContact> contact() const {
    return standby_ ? standby_->contact() : last_contact_;
  }
  [[nodiscard]] Live& live();

  MemberContext context_;
  Events events_;
  std::optional<message::Staged> staged_;  // See Follower.
  // At most one of these four exists.
  std::unique_ptr<Search> search_;
  std::unique_ptr<Following> following_;
  std::unique_ptr<Standby> standby_;
  std::unique_ptr<Live> live_;
  IncomingLinks incoming_links_;

  MemberStatus searching_;
  bool found_live_ = false;  // The Search has found a live member that it cannot follow.
  std::string warning_;
  std::string start_failure_;  // Why it could not serve when it last had the role.
  Handle start_failure_timer_;
  std::string role_end_;   // Why it last gave up the role.
  std::string successor_;  // Of a switchover.
  Awaited switchover_;
  bool stopping_ = false;
  Task stopped_;

  // The rest is used only with [ha.site].
  std::optional<RecordWatch> record_watch_;
  Handle record_timer_;
  std::optional<Record> record_;
  Epoch met_epoch_;
  std::optional<SourceContact> last_contact_;
  Awaited site_switchover_;
  Awaited promotion_;
  SiteCommands site_commands_;
};

}  // namespace baton
