#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "member/advance_check.h"
#include "member/awaited.h"
#include "member/backups.h"
#include "member/debouncer.h"
#include "member/live_roster.h"
#include "member/member_context.h"
#include "member/member_status.h"
#include "member/remote_watch.h"
#include "member/service_runner.h"
#include "member/standbys.h"
#include "member/upgrade_status.h"
#include "quorum/lock_holder.h"
#include "replication/live_log.h"

namespace baton {

// The state of a member from the advance that makes it live until it gives up the role. It runs the Service,
// replicates to its backups and standbys, and decides when to hand over.
class Live {
 public:
  struct Events {
    Task on_change;
    Task on_withdraw;  // The client listeners are about to close.
    // Must destroy the Live. The member is to leave the role to another for `hold_off`.
    std::function<void(const std::string& cause, Duration hold_off)> on_ended;
  };

  // `previous` is the activation that was in the record before this member advanced.
  Live(const MemberContext& context, std::string lock, const std::optional<Activation>& previous,
       Events events);

  void on_quorum_change();
  void on_settings_change() { live_log_.set_min_copies(context_.ha.min_copies); }
  void heard_from(const net::Identity& peer);
  // Fills in what only a live member can tell the asker.
  void describe(message::PeerStatus& status, const net::Identity& asker) const;
  // Makes the peer on this link a follower, or sends it a Goodbye and closes the link.
  void accept(std::unique_ptr<net::Link> link, const message::Follow& follow);

  // Starts a handover to the backup named `to`, or to the first if that is empty, and returns its name.
  // Throws an Error if it cannot.
  std::string switch_over(const std::string& to);
  // Begins to move the service to the standby site. Throws an Error, or later calls `refused`, if nothing has
  // changed. Otherwise the role ends.
  void switch_site(const std::string& site, Done refused);
  // Ends the role soon, with a handover if there is a backup in sync, and never advances again.
  void retire();

  // See Member.
  void finish_upgrade();
  void forget(const std::string& name);
  void repair_record(Done done);

  [[nodiscard]] MemberStatus status() const;
  [[nodiscard]] UpgradeStatus upgrade_status() const { return {feature_level(), roster_.entries()}; }
  // Why its last attempt to serve failed, or empty.
  [[nodiscard]] const std::string& start_failure() const { return start_failure_; }
  // The highest epoch that it has met at the other site, if that is above its own.
  [[nodiscard]] const Epoch& met_epoch() const { return met_epoch_; }

 private:
  static constexpr Duration kReviewInterval = 100ms;
  static constexpr Duration kStartRetryDelay = 2s;
  // A refused member asks twice a second, so after this long it has stopped or been upgraded.
  static constexpr Duration kRefusalMemory = 3s;
  // In a site switchover, whose clients may be a long round trip away. Producers do not wait for it.
  static constexpr Duration kConsumersGrace = 500ms;
  // When neither member can serve, the role passes between them no faster than this.
  static constexpr Duration kHandBackDelay = 30s;

  struct Handover {
    Cause cause;
    std::optional<MemberId> successor;  // A backup, or in a site switchover a standby.
    std::string successor_name;
    std::string site;  // Only in a site switchover.
    bool drained = false;
    bool told = false;  // The backup has been told to take over, or the site is stepping down.

    [[nodiscard]] bool leaves_site() const {
      return cause == Cause::kSiteSwitchover || cause == Cause::kSteppedDown;
    }
  };
  struct ReservedPlace {
    MemberId member_id;
    std::string name;
    Instant until;
  };

  [[nodiscard]] bool backup_in_sync() const { return backups_.in_sync() > 0; }
  // The backup that is to take over. Null unless one could.
  [[nodiscard]] const BackupLink* successor() const;
  // The journal's level, counting a raise that the service has not appended yet.
  [[nodiscard]] FeatureLevel feature_level() const;
  [[nodiscard]] bool can_advance() const;
  void check_serving() const;
  [[nodiscard]] std::string places_taken_from(const MemberId& asker) const;
  [[nodiscard]] message::GroupReport report() const;
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] std::string warning() const;
  void on_backups_change();
  void on_own_verdict();
  void on_serving();
  void on_start_failed(const std::string& cause);
  void on_backup_lost(const Backups::Lost& lost);
  void advance(Cause cause);
  void on_advanced(const std::vector<MemberId>& carried);
  void on_deposed(const Record& successor);
  void on_higher_epoch(const Epoch& epoch);
  void continue_repair();
  // If this returns false, it has ended the role, which has destroyed this object.
  [[nodiscard]] bool may_serve();
  void review();
  void review_handover(const BackupLink* backup);
  void hand_over_to(const BackupLink* backup, Cause cause);
  void begin_handover(Handover handover);
  void on_drained();
  void continue_site_switchover();
  void end(const std::string& cause, Duration hold_off = {});

  const MemberContext& context_;
  Events events_;
  LiveLog live_log_;
  LockHolder lock_holder_;
  Backups backups_;
  Standbys standbys_;
  RemoteWatch remote_watch_;
  Epoch met_epoch_;
  // While a backup is in sync: whether this member could advance, as it must if it loses that backup.
  std::optional<AdvanceCheck> own_check_;
  Debouncer backup_unfit_;
  LiveRoster roster_;
  FeatureLevel raised_to_ = FeatureLevel::k1;
  std::string refusal_warning_;  // About a member that cannot read the journal, while it keeps asking.
  Handle refusal_timer_;
  ServiceRunner runner_;  // Declared after the links, so that the clients are closed before them.
  std::string start_failure_;
  bool has_served_ = false;
  Handle retry_timer_;         // Set between a failed start and the next.
  Instant keep_trying_until_;  // A failed start causes no handover before this.
  std::optional<Handover> handover_;
  // After a handover the former live member has the whole log, so a backup's place is kept for it for a
  // while, and not given to a spare.
  std::optional<ReservedPlace> reserved_place_;
  std::optional<Instant> failback_possible_since_;
  std::optional<Instant> cut_off_since_;
  Awaited repair_{context_.loop()};
  std::optional<LogIndex> repair_after_;  // The record is written once this entry is committed.
  Handle deadline_;                       // Ends the role if an advance or a handover takes too long.
  Handle review_timer_;
};

}  // namespace baton
