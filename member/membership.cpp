#include "member/membership.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "member/reasons.h"
#include "member/site_reasons.h"
#include "quorum/eligibility.h"

namespace baton {

Membership::Membership(MemberContext context, Events events)
    : context_(std::move(context)),
      events_(std::move(events)),
      incoming_links_(context_.loop(), 2 * context_.ha.failure_timeout, context_.site_request_timeout(),
                      {[this](const net::Identity& asker) { return answer(asker); },
                       [this](std::unique_ptr<net::Link> link, const message::Follow& follow) {
                         if (live_) live_->accept(std::move(link), follow);
                       },
                       [this](const message::SiteRequest& request, SiteCommands::Reply reply) {
                         site_command(request, std::move(reply));
                       }}),
      switchover_(context_.loop()),
      site_switchover_(context_.loop()),
      promotion_(context_.loop()),
      site_commands_(
          context_,
          {[this] { return live_ != nullptr; }, [this] { return describe_lag(context_, contact()); },
           [this](const std::string& site, const Done& refused, Done done) {
             switch_site(site, refused, std::move(done));
           },
           [this](const Search::Promotion& promotion, Done done) { promote(promotion, std::move(done)); }}) {
  if (!context_.ha.site.name.empty())
    record_watch_.emplace(context_.loop(), context_.quorum(),
                          [this](const QuorumView& view) { on_record(view); });
  search({.cause = Cause::kStart, .restarted = true}, context_.ha.standalone()
                                                          ? reason::asking_other_site()
                                                          : "Asking ZooKeeper and the peers who is live.");
  searching_.state = MemberState::kStarting;
}

void Membership::on_quorum_change() {
  if (record_watch_) record_watch_->refresh();
  if (search_) return search_->on_quorum_change();
  if (following_) return following_->on_quorum_change();
  if (live_) live_->on_quorum_change();
}

void Membership::change_settings(const config::HaSettings& ha, std::uint64_t checkpoint_rate) {
  context_.ha = ha;
  context_.checkpoint_rate = checkpoint_rate;
  if (live_) live_->on_settings_change();
  events_.on_change();
}

void Membership::on_record(const QuorumView& view) {
  record_ = view.record;
  if (!standby_ || (record_ && record_->role == SiteRole::kStandby)) return events_.on_change();
  if (standby_->follower().installing()) {
    record_timer_ = context_.loop().after(100ms, [this] { record_watch_->refresh(); });
    return;
  }
  standby_->follower().say_goodbye("its site is no longer a standby");
  leave_source({}, "The record no longer says that this site is a standby.");
}

void Membership::search(Search::Options options, std::string reason) {
  searching_ = {MemberState::kWaiting, std::move(reason)};
  found_live_ = false;
  options.met_epoch = met_epoch_;
  search_.reset();
  search_ = std::make_unique<Search>(
      context_, options,
      Search::Events{[this](const std::string& why, const std::string& live) {
                       searching_ = {MemberState::kWaiting, why};
                       found_live_ = !live.empty();
                       events_.on_change();
                       if (found_live_ && switchover_.waiting() && live != successor_) on_local_live(live);
                     },
                     [this](const std::string& failure) {
                       promotion_.end(fmt::format("this member {}. See `baton site status`", failure));
                     },
                     [this](std::unique_ptr<net::Link> link) { follow(std::move(link)); },
                     [this](std::unique_ptr<net::Link> link, const std::string& site) {
                       stand_by(std::move(link), site);
                     },
                     [this](std::string lock, const std::optional<Activation>& previous) {
                       go_live(std::move(lock), previous);
                     }});
}

void Membership::warn(const std::string& warning) {
  log::error("{}", warning);
  warning_ = warning;
}

void Membership::follow(std::unique_ptr<net::Link> link) {
  search_.reset();
  following_ =
      std::make_unique<Following>(context_, std::move(link), start_failure_, staged_,
                                  Following::Events{[this] { on_following_change(); },
                                                    [this](const std::string& warning) { warn(warning); },
                                                    [this](const LinkEnd& end) { on_link_ended(end); }});
  last_contact_.reset();
  on_following_change();
}

// A switchover is done only when its successor serves, so that the operator's next command finds it ready.
void Membership::on_following_change() {
  events_.on_change();
  if (!following_) return;
  const std::string& live_name = following_->follower().live_member().name;
  if (live_name != successor_ || following_->live_member_serves()) return on_local_live(live_name);
  switchover_.drop_deadline();  // Loading the queues takes as long as it must.
}

void Membership::on_local_live(const std::string& name) {
  last_contact_.reset();
  const bool self = live_ != nullptr;
  switchover_.end(self ? "the backup did not take over, so this member is live again"
                  : name == successor_
                      ? ""
                      : fmt::format("{} did not take over, and {} is live instead", successor_, name));
  site_switchover_.end(fmt::format(
      "the switchover was given up, because {}. This site serves again, and nothing was lost", role_end_));
}

void Membership::on_link_ended(const LinkEnd& end) {
  const Follower& follower = following_->follower();
  std::string reason = fmt::format("The link to {} ended: {}.", follower.live_member().name, end.cause);
  Search::Options options{.cause = end.take_over.value_or(Cause::kFailover)};
  if (end.take_over) options.abandoned = context_.log().state().marks.held;
  if (options.cause == Cause::kFailover) options.hold_off = following_->rank() * kTakeoverStagger;
  if (end.has_successor) {
    options.hold_off += context_.ha.failure_timeout / 2;
  } else if (options.cause == Cause::kFailover) {
    options.first_in_line = following_->first_in_line();
  }
  // A member that was not in sync cannot take over, so it may pause before it searches.
  if (!follower.in_sync()) options.delay = end.our_fault ? kDelayAfterFault : 50ms;
  switchover_.renew_deadline();
  // The link is closed for good before any advance, so the old live member can commit nothing more with us.
  following_.reset();
  search(options, std::move(reason));
  events_.on_change();
}

void Membership::stand_by(std::unique_ptr<net::Link> link, const std::string& source_site) {
  search_.reset();
  const auto on_ended = [this](const LinkEnd& end) {
    leave_source(
        {.delay = end.demotion    ? 0ms
                  : end.our_fault ? kDelayAfterFault
                                  : 50ms,
         .demotion = end.demotion},
        fmt::format("The link to {} ended: {}.", standby_->follower().live_member().name, end.cause));
  };
  standby_ = std::make_unique<Standby>(
      context_, std::move(link), source_site, staged_,
      Standby::Events{events_.on_change, [this](const std::string& warning) { warn(warning); }, on_ended});
  record_watch_->refresh();
  events_.on_change();
  site_switchover_.end("");
}

void Membership::leave_source(const Search::Options& options, std::string reason) {
  if (standby_ && standby_->contact().lag_entries) last_contact_ = standby_->contact();
  standby_.reset();
  search(options, std::move(reason));
  events_.on_change();
}

void Membership::promote(const Search::Promotion& promotion, Done done) {
  promotion_.begin(std::move(done), 4 * context_.ha.failure_timeout,
                   [this] { return "this member has not gone live yet: " + status().reason; });
  if (standby_ ? standby_->follower().installing() : !search_)
    return promotion_.end("this member's state has changed meanwhile. Try again");
  leave_source({.cause = Cause::kPromoted, .promotion = promotion}, "Promoting this site.");
}

void Membership::go_live(std::string lock, const std::optional<Activation>& previous) {
  if (std::exchange(staged_, std::nullopt)) context_.log().discard_staged();
  const Task on_change = [this] {
    events_.on_change();
    if (!promotion_.waiting()) return;
    const std::string& failure = live_->start_failure();
    if (!failure.empty()) promotion_.end("this site is promoted, but its member cannot serve: " + failure);
    if (live_->status().serving) promotion_.end("");
  };
  live_ = std::make_unique<Live>(
      context_, std::move(lock), previous,
      Live::Events{on_change, events_.on_withdraw,
                   [this](const std::string& cause, Duration hold_off) { on_role_ended(cause, hold_off); }});
  search_.reset();
  promotion_.drop_deadline();  // Loading the queues takes as long as it must.
  if (context_.log().state().history.back().cause == Cause::kFailover) ++context_.counters.failovers;
  events_.on_change();
  on_local_live(context_.claimant.self.name);
}

void Membership::on_role_ended(const std::string& cause, Duration hold_off) {
  std::string reason = fmt::format("This member is no longer live: {}.", cause);
  role_end_ = cause;
  promotion_.end("this site was promoted, but its member is no longer live: " + cause);
  met_epoch_ = std::max(met_epoch_, live_->met_epoch());
  start_failure_ = live_->start_failure();
  start_failure_timer_ = context_.loop().after(kStartFailureMemory, [this] {
    start_failure_.clear();
    if (following_) following_->forget_start_failure();
  });
  live_.reset();
  if (stopping_) {
    log::info("{}", reason);
    return context_.loop().post(std::exchange(stopped_, nullptr));
  }
  search(hold_off > Duration{} ? Search::Options{.cause = Cause::kHandoverFailed, .hold_off = hold_off}
                               : Search::Options{.cause = Cause::kResumed, .delay = 50ms},
         std::move(reason));
  events_.on_change();
}

message::PeerStatus Membership::answer(const net::Identity& asker) {
  if (live_) live_->heard_from(asker);
  const JournalState& state = context_.log().state();
  message::PeerStatus status{context_.process, state.journal_id, state.marks, state.last, context_.primary()};
  status.forces = forces_in(state.history);
  status.committed = state.committed;
  status.feature_level = state.feature_level();
  status.defers = search_ && search_->defers();
  if (live_ || search_) status.stalled = context_.log().stalled_for();
  if (record_watch_) {
    const bool is_eligible = record_ && context_.quorum().connected() && eligible(state, *record_);
    status.site = {context_.ha.site.name,
                   record_ ? std::optional(record_->role) : std::nullopt,
                   state.marks.rejoined ? Epoch{} : state.epoch(),
                   record_ ? record_->demotion : std::nullopt,
                   state.whole_point(),
                   live_ || is_eligible};
  }
  if (live_) live_->describe(status, asker);
  return status;
}

Live& Membership::live() {
  if (!live_) throw Error("this member is not live");
  return *live_;
}

UpgradeStatus Membership::upgrade_status() const {
  return live_ ? live_->upgrade_status() : UpgradeStatus{context_.log().state().feature_level()};
}

std::string Membership::switchover(const std::string& to, Done done) {
  successor_ = live().switch_over(to);
  switchover_.begin(std::move(done), 4 * context_.ha.failure_timeout, [this] {
    // The successor is live. A spare has this member's place, so it will hear no more than that.
    if (found_live_) return "";
    return "this member has handed over, but has not seen its backup go live; see `baton status`";
  });
  return successor_;
}

void Membership::switch_site(const std::string& site, const Done& refused, Done done) {
  if (site_switchover_.waiting()) return refused("a site switchover is under way already");
  site_switchover_.begin(std::move(done), 8 * context_.ha.failure_timeout + 5s,
                         [this] { return "the other site has not been seen to serve. " + status().reason; });
  const Done refuse = [this, refused](const std::string& refusal) {
    if (site_switchover_.cancel()) refused(refusal);
  };
  try {
    live().switch_site(site, refuse);
  } catch (const Error& error) {
    refuse(error.what());
  }
}

void Membership::stop(Task stopped) {
  stopping_ = true;
  if (live_) {
    stopped_ = std::move(stopped);
    return live_->retire();
  }
  if (following_) following_->follower().say_goodbye("it is stopping");
  if (standby_) standby_->follower().say_goodbye("it is stopping");
  following_.reset();
  standby_.reset();
  search_.reset();
  context_.loop().post(std::move(stopped));
}

MemberStatus Membership::status() const {
  MemberStatus status = live_        ? live_->status()
                        : following_ ? following_->status()
                        : standby_   ? standby_->status()
                                     : searching_;
  // A standby that finds the other site live, and cannot follow it, needs an operator.
  if (search_ && !found_live_ && record_ && record_->role == SiteRole::kStandby)
    status.state = MemberState::kStandby;
  if (stopping_ && !live_) status = {.reason = "Leaving the group."};
  if (stopping_) status.state = MemberState::kStopping;
  if (stopping_) status.ready = false;
  if (!live_ && status.partner && status.partner->clock_offset)
    status.add_warning(reason::clocks_differ(status.partner->name, *status.partner->clock_offset));
  status.add_warning(warning_);
  return status;
}

}  // namespace baton
