#include "member/live.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "member/failback.h"
#include "member/reasons.h"

namespace baton {
namespace {

// Returns how long `holds` has been true without a break, and keeps the start of that time in `since`.
std::optional<Duration> track(std::optional<Instant>& since, bool holds, Instant now) {
  since = holds ? std::optional(since.value_or(now)) : std::nullopt;
  return since ? std::optional(elapsed(*since, now)) : std::nullopt;
}

// A backup of the first release says that it cannot take over, but not why.
std::string hindrance_of(const BackupLink& backup) {
  const std::string& given = backup.fitness().hindrance;
  return given.empty() ? "it does not find the current record in ZooKeeper" : given;
}

}  // namespace

Live::Live(const MemberContext& context, std::string lock, const std::optional<Activation>& previous,
           Events events)
    : context_(context),
      events_(std::move(events)),
      live_log_(context.loop(), context.log(),
                {.min_copies = context.ha.min_copies, .commit_latency = &context.counters.commit_latency}),
      lock_holder_(
          context.claimant, std::move(lock),
          {[this] { return backups_.granted(); }, [this](const EntryPtr& entry) { live_log_.adopt(entry); },
           [this](const std::vector<MemberId>& carried) { on_advanced(carried); },
           [this] {
             if (may_serve()) events_.on_change();
           },
           [this](const Record& record) { on_deposed(record); }}),
      backups_(context, live_log_,
               {[this] { return context_.quorum().connected() && !lock_holder_.record_lost(); },
                [this] { on_backups_change(); },
                [this](message::Append& heartbeat) { heartbeat.group = report(); },
                [this](const Backups::Lost& lost) { on_backup_lost(lost); }}),
      standbys_(context, live_log_, [this] { continue_site_switchover(); }),
      remote_watch_(context, {events_.on_change, [this](const Epoch& epoch) { on_higher_epoch(epoch); }}),
      backup_unfit_(context.loop(), context.ha.session_timeout, events_.on_change),
      roster_(context, live_log_,
              {events_.on_change,
               [this](const MemberId& member_id) {
                 return backups_.find(member_id) != nullptr || standbys_.find(member_id) != nullptr;
               },
               [this](const MemberId& member_id) { return backups_.find(member_id) != nullptr; }}),
      runner_(context.loop(), context.service, live_log_,
              {[this] { on_serving(); }, [this](const std::string& cause) { on_start_failed(cause); }}) {
  const Cause cause = context_.log().state().history.back().cause;
  if (previous &&
      (cause == Cause::kSwitchover || cause == Cause::kFailback || cause == Cause::kZooKeeperLost)) {
    reserved_place_ = ReservedPlace{previous->member_id, previous->member_name,
                                    context_.loop().now() + context_.ha.failure_timeout};
  }
  if (cause == Cause::kCannotServe) keep_trying_until_ = context_.loop().now() + kHandBackDelay;
  live_log_.watch_appends([this] { backups_.pump(feature_level()); });
  review_timer_ = context_.loop().after(kReviewInterval, [this] { review(); });
  runner_.start();
}

void Live::on_serving() {
  has_served_ = true;
  start_failure_.clear();
  backups_.send_heartbeats();  // The member that has handed over waits to hear of it.
  events_.on_change();
}

// Giving up the role would only lead to another advance. Keeping it lets a backup get in sync and take over.
void Live::on_start_failed(const std::string& cause) {
  start_failure_ = cause;
  retry_timer_ = context_.loop().after(kStartRetryDelay, [this] {
    retry_timer_.reset();
    runner_.start();
  });
  events_.on_change();
}

void Live::on_quorum_change() {
  if (!may_serve()) return;
  lock_holder_.on_quorum_change();
  if (own_check_) own_check_->on_quorum_change();
}

const BackupLink* Live::successor() const {
  const auto backups = backups_.by_preference();
  return !backups.empty() && backups.front()->can_take_over() ? backups.front() : nullptr;
}

// Empty if there is a place for the asker.
std::string Live::places_taken_from(const MemberId& asker) const {
  std::vector<std::string> names;
  for (const BackupLink* backup : backups_.by_preference())
    if (backup->follower().member_id != asker) names.push_back(backup->follower().name);
  if (reserved_place_ && reserved_place_->member_id != asker &&
      context_.loop().now() < reserved_place_->until)
    names.push_back(reserved_place_->name);
  return names.size() < Backups::kMaxBackups ? "" : fmt::format("each of {}", fmt::join(names, ", "));
}

FeatureLevel Live::feature_level() const {
  return std::max(context_.log().state().feature_level(), raised_to_);
}

void Live::heard_from(const net::Identity& peer) {
  roster_.heard_from(peer);
  if (peer.highest_level >= feature_level()) return;
  // The warning stays with one such member for as long as that one asks, so that the log does not alternate.
  const std::string warning = reason::follower_too_old(peer.name, peer.highest_level, feature_level());
  if (!refusal_warning_.empty() && refusal_warning_ != warning) return;
  refusal_warning_ = warning;
  refusal_timer_ = context_.loop().after(kRefusalMemory, [this] {
    refusal_warning_.clear();
    events_.on_change();
  });
  events_.on_change();
}

void Live::describe(message::PeerStatus& status, const net::Identity& asker) const {
  status.live = !handover_;
  status.feature_level = feature_level();
  // The first release would follow a journal of any level, and count as a copy that it cannot serve from.
  status.follower = asker.highest_level < feature_level() ? reason::too_old_as_follower_name(feature_level())
                                                          : places_taken_from(asker.member_id);
  const bool open = status.live && !live_log_.progress().paused;
  // A member that still has a link may have been carried, so that link must first be lost.
  status.accepting = open && status.follower.empty() && backups_.find(asker.member_id) == nullptr &&
                     !context_.ha.standalone();
  status.site.takes_standby = open && asker.highest_level >= feature_level() &&
                              !context_.ha.site.name.empty() &&
                              context_.log().state().epoch().site == context_.ha.site.name;
}

void Live::accept(std::unique_ptr<net::Link> link, const message::Follow& follow) {
  const net::Identity peer = link->peer();
  heard_from(peer);
  const JournalState& state = context_.log().state();
  message::PeerStatus status;
  describe(status, peer);
  const bool other_site =
      !follow.site.empty() && !context_.ha.site.name.empty() && follow.site != context_.ha.site.name;
  const bool fits =
      follow.standby
          ? status.site.takes_standby && other_site &&
                obstacle_to_standing_by(follow.state, state.journal_id, state.epoch(), *state.marks.held) ==
                    Obstacle::kNone
          : status.accepting && !other_site &&
                obstacle_to_following(follow.state, state.journal_id, *state.marks.held) == Obstacle::kNone;
  if (!fits || peer.member_id == state.marks.member_id) {
    link->send(message::encode(message::Goodbye{"it cannot take this follower now"}));
    return link->finish();
  }
  if (follow.standby) return standbys_.add(std::move(link), follow);
  if (reserved_place_ && reserved_place_->member_id == peer.member_id) reserved_place_.reset();
  backups_.add(std::move(link), follow);
  roster_.on_backup_added();
  events_.on_change();
}

void Live::on_backups_change() {
  if (!backup_in_sync()) {
    own_check_.reset();
    backups_.set_has_lock(false);
  } else if (!own_check_) {
    own_check_.emplace(context_, [this] { on_own_verdict(); });
  }
  context_.service.set_group(report());
  backup_unfit_.update(std::ranges::any_of(backups_.by_preference(), [](const BackupLink* backup) {
    return backup->in_sync() && !backup->can_take_over();
  }));
  events_.on_change();
}

void Live::on_own_verdict() {
  backups_.set_has_lock(own_check_->passed() && own_check_->lock_held());
  events_.on_change();
}

void Live::on_backup_lost(const Backups::Lost& lost) {
  const std::string& name = lost.backup.name;
  if (handover_ && handover_->told) {
    if (handover_->successor != lost.backup.member_id) return;
    return end(
        fmt::format("it handed over to {}{}", name, lost.hindered ? ", which may be unable to go live" : ""));
  }
  if (handover_ && lost.granted)
    return end(fmt::format("it lost {} during a handover ({})", name, lost.cause));

  log::warning("Lost the link to {}: {}.", name, lost.cause);
  // This member may be the one that is cut off. Advancing would then keep the role where it can acknowledge
  // nothing, and from backups that together could.
  const std::size_t min_copies = context_.ha.min_copies;
  if (lost.granted && 1 + backups_.granted().size() < min_copies && backups_.fallen_silent() >= min_copies)
    return end("too many backups fell silent together, and they may be able to serve without it",
               2 * context_.ha.failure_timeout);
  if (lost.granted) advance(Cause::kBackupLost);
  if (may_serve()) on_backups_change();
}

void Live::advance(Cause cause) {
  live_log_.pause();
  backups_.close_first_release();
  lock_holder_.advance(cause);
  deadline_ = context_.loop().after(context_.ha.failure_timeout, [this, cause] {
    end(cause == Cause::kBackupLost ? "it lost its backup and could not raise the sequence in time"
                                    : "it could not raise the sequence in time");
  });
}

void Live::on_advanced(const std::vector<MemberId>& carried) {
  if (handover_) return;  // The site is stepping down.
  backups_.grant_again();
  // A backup that the record carries is eligible, so nothing may be committed without it.
  if (std::ranges::any_of(carried,
                          [this](const MemberId& backup) { return backups_.find(backup) == nullptr; }))
    return lock_holder_.advance(Cause::kBackupLost);
  deadline_.reset();
  live_log_.resume();
  backups_.pump(feature_level());
  events_.on_change();
}

void Live::on_deposed(const Record& successor) {
  if (successor.serving()) {
    return end(fmt::format("{} went live at sequence {}", successor.activation.member_name,
                           number(successor.activation.version.sequence)));
  }
  if (successor.demotion && handover_ && handover_->successor)
    standbys_.announce(*successor.demotion, *handover_->successor);
  end("its site has stepped down");
}

void Live::on_higher_epoch(const Epoch& epoch) {
  met_epoch_ = std::max(met_epoch_, epoch);
  if (handover_) return;
  log::error("Site {} has been promoted to epoch {}, so this site stops serving.", epoch.site, epoch.number);
  begin_handover({.cause = Cause::kSteppedDown, .told = true});
  runner_.stop();
  lock_holder_.step_down({.role = SiteRole::kDeposed, .met_epoch = epoch});
}

bool Live::may_serve() {
  if (backup_in_sync() || handover_) return true;
  if (context_.quorum().connected() && !lock_holder_.record_lost()) return true;
  end(lock_holder_.record_lost() ? "it has no backup in sync, and ZooKeeper has lost the current record"
                                 : "it has no backup in sync, and its ZooKeeper session is in doubt");
  return false;
}

bool Live::can_advance() const {
  return context_.quorum().connected() && (!own_check_ || own_check_->passed());
}

void Live::review() {
  review_timer_ = context_.loop().after(kReviewInterval, [this] { review(); });
  if (!may_serve() || handover_) return;
  context_.service.set_group(report());
  continue_repair();
  if (live_log_.progress().paused) return;

  const JournalState& state = context_.log().state();
  // A standby needs an epoch, which only an advance at feature level 2 can open.
  if (can_advance() && !context_.ha.site.name.empty() && state.epoch() == Epoch{} &&
      state.feature_level() >= FeatureLevel::k2)
    return advance(Cause::kSiteNamed);
  review_handover(successor());
  if (can_advance() && !handover_) backups_.drop_slow();
}

void Live::review_handover(const BackupLink* backup) {
  const Instant now = context_.loop().now();
  if (retry_timer_ && backup != nullptr && now >= keep_trying_until_)
    return hand_over_to(backup, Cause::kCannotServe);
  const bool replaceable = runner_.serving() && backup != nullptr;
  const bool connected = context_.quorum().connected();

  const auto cut_off = track(cut_off_since_, replaceable && !connected, now);
  if (cut_off && *cut_off >= context_.ha.session_timeout) return hand_over_to(backup, Cause::kZooKeeperLost);

  const bool preferred =
      replaceable && context_.ha.failback && !context_.primary() && backup->follower_is_primary();
  const auto waited = track(failback_possible_since_, preferred && connected, now);
  if (!waited) return;
  const JournalState& state = context_.log().state();
  const auto delay = failback_delay(state.history, state.marks.member_id, context_.loop().wall_time());
  if (delay && *waited >= *delay) hand_over_to(backup, Cause::kFailback);
}

std::string Live::switch_over(const std::string& to) {
  if (handover_) throw Error("a handover is already under way");
  if (!runner_.serving()) throw Error("this member is still going live");
  if (to == context_.claimant.self.name) throw Error("{} is live already", to);
  auto backups = backups_.by_preference();
  std::erase_if(backups,
                [&](const BackupLink* backup) { return !to.empty() && backup->follower().name != to; });
  if (backups.empty() && !to.empty())
    throw Error(
        "no backup is named '{}'. It may be away, or at the other site: `baton status` lists the backups",
        printable(to));
  if (backups.empty() || !backups.front()->in_sync())
    throw Error("{}", to.empty() ? "there is no backup in sync" : to + " is not in sync yet");
  const BackupLink* backup = backups.front();
  if (!backup->can_take_over())
    throw Error("{} is in sync, but cannot take over: {}", backup->follower().name, hindrance_of(*backup));
  if (live_log_.progress().paused)
    throw Error("it has just lost a backup, and is raising the sequence. Try again");
  hand_over_to(backup, Cause::kSwitchover);
  return handover_->successor_name;
}

void Live::switch_site(const std::string& site, Done refused) {
  const auto obstacle = [this]() -> std::string {
    if (handover_ || live_log_.progress().paused) return "a handover or an advance is under way. Try again";
    if (context_.quorum().connected() && !lock_holder_.record_lost()) return "";
    return "the serving site cannot write its record now, so it cannot step down. `baton status` there says "
           "why";
  };
  if (standbys_.preparing()) throw Error("a site switchover is under way already");
  if (!obstacle().empty()) throw Error("{}", obstacle());
  standbys_.prepare(site, [this, obstacle, refused = std::move(refused)](
                              const message::FollowerReport& standby, const std::string& error) {
    if (!error.empty())
      return refused(
          fmt::format("{} of site {} could not be promoted: {}", standby.name, standby.site, error));
    if (!obstacle().empty()) return refused(obstacle());
    begin_handover({Cause::kSiteSwitchover, standby.member_id, standby.name, standby.site});
  });
}

void Live::repair_record(Done done) {
  check_serving();
  if (repair_.waiting()) throw Error("a repair is under way already");
  if (!lock_holder_.record_lost())
    throw Error("ZooKeeper has the current record, or does not answer. `baton quorum show` prints it");
  // Once every backup has acknowledged this entry, none can have taken over under the lost record.
  repair_after_ = live_log_.append({});
  repair_.begin(std::move(done), 2 * context_.ha.session_timeout, [this] {
    repair_after_.reset();
    lock_holder_.repair(nullptr);
    return "ZooKeeper or a backup did not answer in time. `baton quorum show` says how the record stands";
  });
}

void Live::continue_repair() {
  if (!repair_after_ || live_log_.progress().committed < *repair_after_) return;
  repair_after_.reset();
  lock_holder_.repair([this](const std::string& error) {
    if (error.empty()) log::info("Wrote the record again, at the sequence that this member holds.");
    repair_.end(error);
  });
}

void Live::check_serving() const {
  if (handover_) throw Error("a handover is under way. Try again");
  if (!runner_.serving() || roster_.entries().empty())
    throw Error("this member is still going live. Try again");
}

void Live::finish_upgrade() {
  check_serving();
  UpgradeStatus status = upgrade_status();
  // The backups are checked directly too, in case an entry has been dropped from a full roster.
  for (const BackupLink* backup : backups_.by_preference()) {
    if (backup->follower().highest_level < kHighestFeatureLevel && status.due())
      status.roster.push_back({.name = backup->follower().name});
  }
  status.check_not_blocked();
  if (status.finished()) return;
  raised_to_ = kHighestFeatureLevel;
  context_.service.raise_feature_level(raised_to_);
  events_.on_change();
}

void Live::forget(const std::string& name) {
  check_serving();
  roster_.forget(name);
  standbys_.forget(name);
}

void Live::retire() {
  if (handover_) return;
  if (!runner_.serving() || live_log_.progress().paused) return end("it is stopping");
  // A stop cannot be refused. The backup is still told to take over, so that it does as soon as it can.
  if (backup_in_sync() && successor() == nullptr) {
    const BackupLink& backup = *backups_.by_preference().front();
    log::error(
        "Stopping, though {} cannot take over: {}. No member may serve until that is mended or this one "
        "is started again.",
        backup.follower().name, hindrance_of(backup));
  }
  hand_over_to(backup_in_sync() ? backups_.by_preference().front() : nullptr, Cause::kShutdown);
}

void Live::hand_over_to(const BackupLink* backup, Cause cause) {
  if (backup == nullptr) return begin_handover({cause});
  begin_handover({cause, backup->follower().member_id, backup->follower().name});
}

void Live::begin_handover(Handover handover) {
  handover_ = std::move(handover);
  events_.on_withdraw();
  retry_timer_.reset();
  roster_.stop_writing();
  const Duration grace = handover_->cause == Cause::kSiteSwitchover ? kConsumersGrace : Duration{};
  const Task drained = [this] { on_drained(); };
  grace > Duration{} ? runner_.drain_after_consumers(grace, drained) : runner_.drain(drained);
  deadline_ = context_.loop().after(grace + context_.ha.failure_timeout,
                                    [this] { end("its handover took too long"); });
  events_.on_change();
}

void Live::on_drained() {
  handover_->drained = true;
  standbys_.flush();
  const message::GroupReport group = report();
  for (const auto& follower : handover_->leaves_site() ? group.standbys : group.backups)
    if (follower.member_id == handover_->successor) context_.service.set_successor(follower);
  if (handover_->leaves_site()) {
    runner_.stop();
    return continue_site_switchover();
  }
  if (!handover_->successor) return end("it is stopping");
  // The role ends when the backup closes the link, which shows that it has received the TakeOver.
  backups_.hand_over_to(*handover_->successor, handover_->cause);
  handover_->told = true;
  runner_.stop();
}

// The site steps down only once the standby has the whole log. Until then a crash is an ordinary failover,
// and afterwards the record shows the standby that it may go live.
void Live::continue_site_switchover() {
  if (!handover_ || handover_->cause != Cause::kSiteSwitchover || handover_->told) return;
  const StandbyLink* standby = standbys_.find(*handover_->successor);
  if (standby == nullptr)
    return end(fmt::format("it lost {} during a site switchover", handover_->successor_name));
  const JournalState& state = context_.log().state();
  if (!handover_->drained || standby->whole() < state.last) return;
  handover_->told = true;
  lock_holder_.step_down({SiteRole::kStandby, state.epoch(),
                          Demotion{handover_->site, state.epoch(), *state.position_of(state.last)}});
}

void Live::end(const std::string& cause, Duration hold_off) {
  if (handover_ && !handover_->leaves_site()) hold_off = context_.ha.failure_timeout;
  if (runner_.serving()) events_.on_withdraw();
  standbys_.finish();
  std::exchange(events_.on_ended, nullptr)(std::string(cause), hold_off);
}

message::GroupReport Live::report() const {
  message::GroupReport group{.min_copies = context_.ha.min_copies,
                             .standbys = standbys_.reports(),
                             .away = roster_.away(),
                             .loading = !has_served_};
  for (const BackupLink* backup : backups_.by_preference()) group.backups.push_back(backup->report());
  return group;
}

std::string Live::reason() const {
  if (handover_ && handover_->cause == Cause::kSteppedDown)
    return "Stepping down, since the other site has been promoted.";
  if (handover_ && !handover_->successor) return "Finishing the writes under way.";
  if (handover_)
    return fmt::format("Handing over to {} ({}).", handover_->successor_name, name_of(handover_->cause));
  if (context_.ha.standalone()) return reason::standalone();
  if (live_log_.progress().paused) return "Raising the sequence before acknowledging more.";
  const std::string trouble = backup_in_sync() ? warning() : "";
  return reason::live(context_.log().state().history.back(), report(), context_.ha.require_backup) +
         reason::on_probation(backups_.on_probation()) + (trouble.empty() ? "" : " ") + trouble;
}

std::string Live::warning() const {
  if (lock_holder_.record_lost()) return reason::record_lost_while_in_sync();
  for (const BackupLink* backup : backups_.by_preference()) {
    // A backup of the first release also reports that it cannot take over while it first reads the record, so
    // a report without a reason counts only once it has lasted.
    if (backup->in_sync() && !backup->can_take_over() &&
        (!backup->fitness().hindrance.empty() || backup_unfit_.lasted()))
      return reason::cannot_take_over(backup->follower().name, hindrance_of(*backup));
  }
  // During a handover the record is meant to change.
  if (own_check_ && !own_check_->hindrance().empty() && !handover_)
    return reason::cannot_go_on_alone(own_check_->hindrance());
  return "";
}

MemberStatus Live::status() const {
  if (!start_failure_.empty() && !handover_) {
    return {
        .state = MemberState::kWaiting,
        .reason = "This member has the role but cannot serve, so it hands over once a backup is in sync: " +
                  start_failure_ + ".",
        .warning = start_failure_};
  }
  if (!runner_.serving() && !handover_) return {MemberState::kStarting, "Going live: loading the queues."};
  MemberStatus status{MemberState::kLive, reason(), runner_.serving(), backup_in_sync()};
  status.copies = 1 + backups_.in_sync();
  status.group = report();
  status.warning = warning();
  status.add_warning(refusal_warning_);
  status.add_warning(remote_watch_.warning());
  for (const BackupLink* backup : backups_.by_preference()) {
    const message::FollowerReport seen = backup->report();
    if (backup->clock_offset()) status.add_warning(reason::clocks_differ(seen.name, *backup->clock_offset()));
    if (status.partner) continue;
    status.partner = {{seen.lag_entries, seen.checkpoint_done_bytes, seen.checkpoint_total_bytes,
                       live_log_.progress().backup_room},
                      seen.name,
                      seen.member_id,
                      backup->clock_offset()};
  }
  status.backup_can_take_over = successor() != nullptr;
  status.ready = true;
  return status;
}

}  // namespace baton
