#include "member/live.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"
#include "base/error.h"
#include "base/log.h"
#include "member/failback.h"
#include "member/reasons.h"

namespace baton {
namespace {

// Returns how long `holds` has been true without a break, and keeps the start of that time in `since`.
std::optional<Duration> track(std::optional<Instant>& since, bool holds, Instant now) {
  since = holds ? std::optional(since.value_or(now)) : std::nullopt;
  return since ? std::optional(elapsed(*since, now)) : std::nullopt;
}

}  // namespace

Live::Live(const MemberContext& context, std::string lock, const std::optional<Activation>& previous,
           Events events)
    : context_(context),
      events_(std::move(events)),
      live_log_(
          context.loop(), context.log(),
          {.require_backup = context.ha.require_backup, .commit_latency = &context.counters.commit_latency}),
      lock_holder_(context.claimant, std::move(lock),
                   {[this] { on_advanced(); },
                    [this] {
                      if (may_serve()) events_.on_change();
                    },
                    [this](const Record& successor) {
                      end(fmt::format("{} went live at sequence {}", successor.activation.member_name,
                                      number(successor.activation.version.sequence)));
                    }}),
      backup_unfit_(context.loop(), context.ha.session_timeout, events_.on_change),
      roster_(context, live_log_,
              {events_.on_change,
               [this](const MemberId& member_id) {
                 return follower_link_ && follower_link_->follower().member_id == member_id;
               }}),
      runner_(context.loop(), context.service, live_log_,
              {[this] { on_serving(); }, [this](const std::string& cause) { on_start_failed(cause); }}) {
  const Cause cause = context_.log().state().history.back().cause;
  if (previous &&
      (cause == Cause::kSwitchover || cause == Cause::kFailback || cause == Cause::kZooKeeperLost)) {
    reserved_place_ = ReservedPlace{previous->member_id, previous->member_name,
                                    context_.loop().now() + context_.ha.failure_timeout};
  }
  if (cause == Cause::kCannotServe) keep_trying_until_ = context_.loop().now() + kHandBackDelay;
  live_log_.watch_appends([this] {
    if (!follower_link_) return;
    BATON_ASSERT(follower_link_->follower().highest_level >= feature_level(), "{} cannot read level {}",
                 follower_link_->follower().name, number(feature_level()));
    follower_link_->pump();
  });
  review_timer_ = context_.loop().after(kReviewInterval, [this] { review(); });
  runner_.start();
}

void Live::on_serving() {
  start_failure_.clear();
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

std::string Live::follower_other_than(const MemberId& asker) const {
  if (follower_link_) return follower_link_->follower().name;
  const bool reserved = reserved_place_ && reserved_place_->member_id != asker &&
                        context_.loop().now() < reserved_place_->until;
  return reserved ? reserved_place_->name : "";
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
                                                          : follower_other_than(asker.member_id);
  status.accepting =
      status.live && !follower_link_ && status.follower.empty() && !live_log_.progress().paused;
}

void Live::accept(std::unique_ptr<net::Link> link, const message::Follow& follow) {
  heard_from(link->peer());
  const JournalState& state = context_.log().state();
  message::PeerStatus status;
  describe(status, link->peer());
  if (!status.accepting || link->peer().member_id == state.marks.member_id ||
      obstacle_to_following(follow.state, state.journal_id, *state.marks.held) != Obstacle::kNone) {
    link->send(message::encode(message::Goodbye{"it cannot take this follower now"}));
    return link->finish();
  }
  reserved_place_.reset();
  follower_link_.emplace(context_.loop(), context_.log(), live_log_, std::move(link), follow,
                         context_.link_options(),
                         FollowerLink::Events{[this] { on_follower_change(); },
                                              [this](const std::string& cause) { on_follower_lost(cause); }});
  events_.on_change();
}

void Live::on_follower_change() {
  if (backup_in_sync() && !own_check_) own_check_.emplace(context_, [this] { on_own_verdict(); });
  backup_unfit_.update(backup_in_sync() && !follower_link_->can_take_over());
  events_.on_change();
}

void Live::on_own_verdict() {
  follower_link_->set_has_lock(own_check_->passed() && own_check_->lock_held());
  events_.on_change();
}

void Live::on_follower_lost(const std::string& cause) {
  const std::string name = follower_link_->follower().name;
  if (handover_ && handover_->backup_told) {
    return end(
        fmt::format("it handed over to {}{}", name,
                    follower_link_->fitness().hindrance.empty() ? "" : ", which may be unable to go live"));
  }
  if (handover_) return end(fmt::format("it lost {} during a handover ({})", name, cause));

  log::warning("Lost the link to {}: {}.", name, cause);
  const bool granted = follower_link_->granted();
  follower_link_.reset();
  own_check_.reset();
  backup_unfit_.update(false);
  if (granted) {
    // The backup may hold this version, so nothing more is committed under it.
    live_log_.pause();
    lock_holder_.advance(Cause::kBackupLost);
    deadline_ = context_.loop().after(context_.ha.failure_timeout, [this] {
      end("it lost its backup and could not raise the sequence in time");
    });
  } else {
    live_log_.go_alone();
  }
  if (may_serve()) events_.on_change();
}

void Live::on_advanced() {
  deadline_.reset();
  live_log_.go_alone();
  events_.on_change();
}

bool Live::may_serve() {
  if (backup_in_sync() || handover_) return true;
  if (context_.quorum().connected() && !lock_holder_.record_lost()) return true;
  end(lock_holder_.record_lost() ? "it has no backup in sync, and ZooKeeper has lost the current record"
                                 : "it has no backup in sync, and its ZooKeeper session is in doubt");
  return false;
}

void Live::review() {
  review_timer_ = context_.loop().after(kReviewInterval, [this] { review(); });
  if (!may_serve() || handover_) return;
  const Instant now = context_.loop().now();
  if (retry_timer_ && follower_link_ && follower_link_->can_take_over() && now >= keep_trying_until_) {
    return begin_handover(Cause::kCannotServe);
  }
  const bool replaceable = runner_.serving() && follower_link_ && follower_link_->can_take_over();
  const bool connected = context_.quorum().connected();

  const auto cut_off = track(cut_off_since_, replaceable && !connected, now);
  if (cut_off && *cut_off >= context_.ha.session_timeout) return begin_handover(Cause::kZooKeeperLost);

  const bool preferred =
      replaceable && context_.ha.failback && !context_.primary() && follower_link_->follower_is_primary();
  const auto waited = track(failback_possible_since_, preferred && connected, now);
  if (!waited) return;
  const JournalState& state = context_.log().state();
  const auto delay = failback_delay(state.history, state.marks.member_id, context_.loop().wall_time());
  if (delay && *waited >= *delay) begin_handover(Cause::kFailback);
}

std::string Live::switch_over() {
  if (handover_) return "a handover is already under way";
  if (!runner_.serving()) return "this member is still going live";
  if (!backup_in_sync()) return "there is no backup in sync";
  if (!follower_link_->can_take_over())
    return fmt::format("{} is in sync, but cannot take over: {}", follower_link_->follower().name,
                       backup_hindrance());
  begin_handover(Cause::kSwitchover);
  return "";
}

void Live::check_serving() const {
  if (handover_) throw Error("a handover is under way. Try again");
  if (!runner_.serving() || roster_.entries().empty())
    throw Error("this member is still going live. Try again");
}

void Live::finish_upgrade() {
  check_serving();
  UpgradeStatus status = upgrade_status();
  // The follower is checked directly too, in case its entry has been dropped from a full roster.
  if (follower_link_ && follower_link_->follower().highest_level < kHighestFeatureLevel && status.due())
    status.roster.push_back({.name = follower_link_->follower().name});
  status.check_not_blocked();
  if (status.finished()) return;
  raised_to_ = kHighestFeatureLevel;
  context_.service.raise_feature_level(raised_to_);
  events_.on_change();
}

void Live::forget(const std::string& name) {
  check_serving();
  roster_.forget(name);
}

void Live::retire() {
  if (handover_) return;
  if (!runner_.serving() || live_log_.progress().paused) return end("it is stopping");
  // A stop cannot be refused. The backup is still told to take over, so that it does as soon as it can.
  if (backup_in_sync() && !follower_link_->can_take_over()) {
    log::error(
        "Stopping, though {} cannot take over: {}. No member may serve until that is mended or this one "
        "is started again.",
        follower_link_->follower().name, backup_hindrance());
  }
  begin_handover(Cause::kShutdown);
}

void Live::begin_handover(Cause cause) {
  handover_ = Handover{cause};
  events_.on_withdraw();
  retry_timer_.reset();
  roster_.stop_writing();
  runner_.drain([this] { on_drained(); });
  deadline_ =
      context_.loop().after(context_.ha.failure_timeout, [this] { end("its handover took too long"); });
  events_.on_change();
}

void Live::on_drained() {
  if (!backup_in_sync()) return end("it is stopping");
  // The role ends when the backup closes the link, which shows that it has received the TakeOver.
  follower_link_->tell_to_take_over(handover_->cause);
  handover_->backup_told = true;
  runner_.stop();
}

void Live::end(const std::string& cause) {
  if (runner_.serving()) events_.on_withdraw();
  std::exchange(events_.on_ended, nullptr)(std::string(cause), handover_.has_value());
}

std::string Live::reason() const {
  if (handover_ && !backup_in_sync()) return "Finishing the writes under way.";
  if (handover_)
    return fmt::format("Handing over to {} ({}).", follower_link_->follower().name,
                       name_of(handover_->cause));
  const Activation& current = context_.log().state().history.back();
  const std::string live =
      fmt::format("Live at sequence {} ({})", number(current.version.sequence), name_of(current.cause));
  if (live_log_.progress().paused)
    return "Lost the backup, and raising the sequence before acknowledging more.";
  if (backup_in_sync()) {
    const std::string trouble = warning();
    return fmt::format("{}, with {} in sync.{}{}", live, follower_link_->follower().name,
                       trouble.empty() ? "" : " ", trouble);
  }
  const char* risk = context_.ha.require_backup
                         ? "Sends are held back until a backup is in sync (require_backup)."
                         : "Messages are acknowledged on one copy.";
  return follower_link_
             ? fmt::format("{}, with {} catching up. {}", live, follower_link_->follower().name, risk)
             : fmt::format("{}, without a backup. {}", live, risk);
}

// A backup of the first release says that it cannot take over, but not why.
std::string Live::backup_hindrance() const {
  const std::string& given = follower_link_->fitness().hindrance;
  return given.empty() ? "it does not find the current record in ZooKeeper" : given;
}

std::string Live::warning() const {
  if (lock_holder_.record_lost()) return reason::record_lost_while_in_sync();
  // A backup of the first release also reports that it cannot take over while it first reads the record, so a
  // report without a reason counts only once it has lasted.
  if (backup_in_sync() && (!follower_link_->fitness().hindrance.empty() || backup_unfit_.lasted()))
    return reason::cannot_take_over(follower_link_->follower().name, backup_hindrance());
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
  if (follower_link_) {
    const net::Identity& follower = follower_link_->follower();
    status.partner = {follower_link_->progress(), follower.name, follower.member_id,
                      follower_link_->clock_offset()};
  }
  status.warning = warning();
  status.add_warning(refusal_warning_);
  status.backup_can_take_over = follower_link_ && follower_link_->can_take_over();
  status.ready = true;
  return status;
}

}  // namespace baton
