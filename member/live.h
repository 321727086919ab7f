#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "member/advance_check.h"
#include "member/debouncer.h"
#include "member/live_roster.h"
#include "member/member_context.h"
#include "member/member_status.h"
#include "member/service_runner.h"
#include "member/upgrade_status.h"
#include "quorum/lock_holder.h"
#include "replication/follower_link.h"
#include "replication/live_log.h"

namespace baton {

// The state of a member from the advance that makes it live until it gives up the role. It runs the Service,
// replicates to one follower, and decides when to hand over.
class Live {
 public:
  struct Events {
    Task on_change;
    Task on_withdraw;  // The client listeners are about to close.
    std::function<void(const std::string& cause, bool handed_over)> on_ended;  // Must destroy the Live.
  };

  // `previous` is the activation that was in the record before this member advanced.
  Live(const MemberContext& context, std::string lock, const std::optional<Activation>& previous,
       Events events);

  void on_quorum_change();
  void heard_from(const net::Identity& peer);
  // Fills in what only a live member can tell the asker.
  void describe(message::PeerStatus& status, const net::Identity& asker) const;
  // Makes the peer on this link the follower, or sends it a Goodbye and closes the link.
  void accept(std::unique_ptr<net::Link> link, const message::Follow& follow);

  // Starts a handover to the backup. Returns why it cannot, or nothing.
  [[nodiscard]] std::string switch_over();
  // Ends the role soon, with a handover if there is a backup in sync, and never advances again.
  void retire();

  // See Member.
  void finish_upgrade();
  void forget(const std::string& name);

  [[nodiscard]] MemberStatus status() const;
  [[nodiscard]] UpgradeStatus upgrade_status() const { return {feature_level(), roster_.entries()}; }
  // Why its last attempt to serve failed, or empty.
  [[nodiscard]] const std::string& start_failure() const { return start_failure_; }

 private:
  static constexpr Duration kReviewInterval = 100ms;
  static constexpr Duration kStartRetryDelay = 2s;
  // A refused member asks twice a second, so after this long it has stopped or been upgraded.
  static constexpr Duration kRefusalMemory = 3s;
  // When neither member can serve, the role passes between them no faster than this.
  static constexpr Duration kHandBackDelay = 30s;

  struct Handover {
    Cause cause;
    bool backup_told = false;
  };
  struct ReservedPlace {
    MemberId member_id;
    std::string name;
    Instant until;
  };

  [[nodiscard]] bool backup_in_sync() const { return follower_link_ && follower_link_->in_sync(); }
  // The journal's level, counting a raise that the service has not appended yet.
  [[nodiscard]] FeatureLevel feature_level() const;
  void check_serving() const;
  [[nodiscard]] std::string follower_other_than(const MemberId& asker) const;
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] std::string backup_hindrance() const;
  [[nodiscard]] std::string warning() const;
  void on_follower_change();
  void on_own_verdict();
  void on_serving();
  void on_start_failed(const std::string& cause);
  void on_follower_lost(const std::string& cause);
  void on_advanced();
  // If this returns false, it has ended the role, which has destroyed this object.
  [[nodiscard]] bool may_serve();
  void review();
  void begin_handover(Cause cause);
  void on_drained();
  void end(const std::string& cause);

  const MemberContext& context_;
  Events events_;
  LiveLog live_log_;
  LockHolder lock_holder_;
  std::optional<FollowerLink> follower_link_;
  // While a backup is in sync: whether this member could advance, as it must if it loses that backup.
  std::optional<AdvanceCheck> own_check_;
  Debouncer backup_unfit_;
  LiveRoster roster_;
  FeatureLevel raised_to_ = FeatureLevel::k1;
  std::string refusal_warning_;  // About a member that cannot read the journal, while it keeps asking.
  Handle refusal_timer_;
  ServiceRunner runner_;  // Declared after the follower's link, so that the clients are closed before it.
  std::string start_failure_;
  Handle retry_timer_;         // Set between a failed start and the next.
  Instant keep_trying_until_;  // A failed start causes no handover before this.
  std::optional<Handover> handover_;
  // After a handover the former live member has the whole log, so the follower's place is kept for it for a
  // while, and not given to a spare.
  std::optional<ReservedPlace> reserved_place_;
  std::optional<Instant> failback_possible_since_;
  std::optional<Instant> cut_off_since_;
  Handle deadline_;  // Ends the role if an advance or a handover takes too long.
  Handle review_timer_;
};

}  // namespace baton
