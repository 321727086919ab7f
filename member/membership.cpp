#include "member/membership.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "member/reasons.h"

namespace baton {

Membership::Membership(MemberContext context, Events events)
    : context_(std::move(context)),
      events_(std::move(events)),
      incoming_links_(context_.loop(), 2 * context_.ha.failure_timeout,
                      {[this](const net::Identity& asker) { return answer(asker); },
                       [this](std::unique_ptr<net::Link> link, const message::Follow& follow) {
                         if (live_) live_->accept(std::move(link), follow);
                       }}) {
  search({.cause = Cause::kStart, .restarted = true}, "Asking ZooKeeper and the peers who is live.");
  searching_.state = MemberState::kStarting;
}

Membership::~Membership() {
  if (!switchover_) return;
  context_.loop().post([done = std::move(switchover_)] {
    done("this member left the group before its backup was seen live");
  });
}

void Membership::on_quorum_change() {
  if (search_) return search_->on_quorum_change();
  if (following_) return following_->on_quorum_change();
  if (live_) live_->on_quorum_change();
}

void Membership::search(const Search::Options& options, std::string reason) {
  searching_ = {MemberState::kWaiting, std::move(reason)};
  search_ = std::make_unique<Search>(
      context_, options,
      Search::Events{[this](const std::string& why, const std::string& live) {
                       searching_ = {MemberState::kWaiting, why};
                       events_.on_change();
                       if (!live.empty()) end_switchover("");
                     },
                     [this](std::unique_ptr<net::Link> link) { follow(std::move(link)); },
                     [this](std::string lock, const std::optional<Activation>& previous) {
                       go_live(std::move(lock), previous);
                     }});
}

void Membership::follow(std::unique_ptr<net::Link> link) {
  search_.reset();
  following_ =
      std::make_unique<Following>(context_, std::move(link), start_failure_,
                                  Following::Events{events_.on_change,
                                                    [this](const std::string& warning) {
                                                      log::error("{}", warning);
                                                      warning_ = warning;
                                                    },
                                                    [this](const LinkEnd& end) { on_link_ended(end); }});
  events_.on_change();
  end_switchover("");
}

void Membership::on_link_ended(const LinkEnd& end) {
  const Follower& follower = following_->follower();
  std::string reason = fmt::format("The link to {} ended: {}.", follower.live_member().name, end.cause);
  Search::Options options{.cause = end.take_over.value_or(Cause::kFailover)};
  if (end.take_over) options.abandoned = context_.log().state().marks.held;
  // A member that was not in sync cannot take over, so it may pause before it searches.
  if (!follower.in_sync()) options.delay = end.our_fault ? kDelayAfterFault : 50ms;
  // The link is closed for good before any advance, so the old live member can commit nothing more with us.
  following_.reset();
  search(options, std::move(reason));
  events_.on_change();
}

void Membership::go_live(std::string lock, const std::optional<Activation>& previous) {
  live_ = std::make_unique<Live>(context_, std::move(lock), previous,
                                 Live::Events{events_.on_change, events_.on_withdraw,
                                              [this](const std::string& cause, bool handed_over) {
                                                on_role_ended(cause, handed_over);
                                              }});
  search_.reset();
  if (context_.log().state().history.back().cause == Cause::kFailover) ++context_.counters.failovers;
  events_.on_change();
  end_switchover("the backup did not take over, so this member is live again");
}

void Membership::on_role_ended(const std::string& cause, bool handed_over) {
  std::string reason = fmt::format("This member is no longer live: {}.", cause);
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
  search(handed_over
             ? Search::Options{.cause = Cause::kHandoverFailed, .hold_off = context_.ha.failure_timeout}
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
  if (live_ || search_) status.stalled = context_.log().stalled_for();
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

void Membership::switchover(Done done) {
  const std::string refusal = live_ ? live_->switch_over() : "this member is not live";
  if (!refusal.empty()) return context_.loop().post([done = std::move(done), refusal] { done(refusal); });
  switchover_ = std::move(done);
  switchover_deadline_ = context_.loop().after(4 * context_.ha.failure_timeout, [this] {
    end_switchover("this member has handed over, but has not seen its backup go live; see `baton status`");
  });
}

void Membership::end_switchover(const std::string& error) {
  switchover_deadline_.reset();
  if (switchover_) context_.loop().post([done = std::exchange(switchover_, nullptr), error] { done(error); });
}

void Membership::stop(Task stopped) {
  stopping_ = true;
  if (live_) {
    stopped_ = std::move(stopped);
    return live_->retire();
  }
  if (following_) following_->follower().say_goodbye("it is stopping");
  following_.reset();
  search_.reset();
  context_.loop().post(std::move(stopped));
}

MemberStatus Membership::status() const {
  MemberStatus status = live_ ? live_->status() : following_ ? following_->status() : searching_;
  if (stopping_ && !live_) status = {.reason = "Leaving the group."};
  if (stopping_) status.state = MemberState::kStopping;
  if (stopping_) status.ready = false;
  if (status.partner && status.partner->clock_offset)
    status.add_warning(reason::clocks_differ(status.partner->name, *status.partner->clock_offset));
  status.add_warning(warning_);
  return status;
}

}  // namespace baton
