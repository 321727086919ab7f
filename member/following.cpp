#include "member/following.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "member/reasons.h"

namespace baton {

Following::Following(const MemberContext& context, std::unique_ptr<net::Link> link, std::string start_failure,
                     std::optional<message::Staged>& staged, Events events)
    : context_(context),
      start_failure_(std::move(start_failure)),
      on_change_(std::move(events.on_change)),
      follower_(
          context.loop(), context.log(), std::move(link), context.link_options(), staged,
          {[this] { review(); }, std::move(events.on_warning),
           [this] { check_.emplace(context_, [this] { review(); }); }, std::move(events.on_link_ended)}),
      lock_unseen_(context.loop(), context.ha.session_timeout, [this] { review(); }),
      hindered_alone_(context.loop(), context.ha.session_timeout, on_change_) {}

void Following::on_quorum_change() {
  if (check_) check_->on_quorum_change();
}

void Following::forget_start_failure() {
  start_failure_.clear();
  review();
}

void Following::review() {
  if (check_ && (check_->passed() || !check_->hindrance().empty())) {
    lock_unseen_.update(follower_.live_member_has_lock() && check_->passed() && !check_->lock_held());
    const message::Fitness fitness = assess();
    was_fit_ = was_fit_ || fitness.can_take_over;
    hindered_alone_.update(!fitness.can_take_over && follower_.live_member_has_lock());
    follower_.report(fitness);
  }
  on_change_();
}

message::Fitness Following::assess() const {
  if (!check_->passed()) return {.hindrance = check_->hindrance()};
  if (lock_unseen_.lasted())
    return {.hindrance = reason::no_lock_at(context_.ha.zookeeper, follower_.live_member().name)};
  if (!start_failure_.empty()) return {.hindrance = reason::could_not_serve(start_failure_)};
  return {.can_take_over = true};
}

std::size_t Following::rank() const {
  if (!follower_.group()) return 0;
  const auto& backups = follower_.group()->backups;
  return std::ranges::find(backups, context_.claimant.self.member_id, &message::FollowerReport::member_id) -
         backups.begin();
}

std::optional<MemberId> Following::first_in_line() const {
  if (rank() == 0) return std::nullopt;
  const message::FollowerReport& first = follower_.group().value().backups.front();
  return first.can_take_over ? std::optional(first.member_id) : std::nullopt;
}

// The first release sends no report.
bool Following::live_member_serves() const {
  if (follower_.live_member().highest_level == FeatureLevel::k1) return true;
  return follower_.group() && !follower_.group()->loading;
}

MemberStatus Following::status() const {
  const net::Identity& live = follower_.live_member();
  const message::Fitness& fitness = follower_.fitness();
  MemberStatus status{
      .state = follower_.in_sync() ? MemberState::kInSync : MemberState::kSyncing,
      .backup_in_sync = follower_.in_sync(),
      .partner = PartnerStatus{follower_.progress(), live.name, live.member_id, follower_.clock_offset()},
      .backup_can_take_over = fitness.can_take_over,
      // While ZooKeeper is away the live member serves only as long as this backup runs. So an outage of
      // ZooKeeper must not fail the backup's readiness probe, which could get it restarted.
      .ready = was_fit_ && !hindered_alone_.lasted()};
  status.group = follower_.group().value_or(message::GroupReport{context_.ha.min_copies});
  // The live member's report of this member is a moment older than its own knowledge.
  auto& backups = status.group.backups;
  if (rank() == backups.size())
    backups.push_back({context_.claimant.self.name, context_.claimant.self.member_id});
  backups[rank()].in_sync = follower_.in_sync();
  backups[rank()].can_take_over = fitness.can_take_over;
  status.copies = 1 + std::ranges::count(backups, true, &message::FollowerReport::in_sync);
  if (follower_.in_sync()) {
    status.reason = fmt::format("In sync with {} at sequence {}.", live.name,
                                number(sequence_of(context_.log().state().marks.held)));
  } else if (status.partner->checkpoint_total_bytes > 0) {
    status.reason = fmt::format("Receiving a checkpoint from {}.", live.name);
  } else {
    status.reason = fmt::format("Catching up with {}.", live.name);
  }
  if (fitness.hindrance.empty()) return status;
  // The record counts as lost only if this member has seen it before and the live member misses it too.
  // Otherwise the two members probably use different ZooKeepers.
  if (check_->record_missing() && was_fit_ && !follower_.live_member_has_lock()) {
    status.warning = reason::record_lost_while_in_sync();
  } else {
    status.warning = reason::cannot_take_over("This member", fitness.hindrance);
  }
  status.reason += " " + status.warning;
  return status;
}

}  // namespace baton
