#include "replication/follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "replication/catch_up.h"

namespace baton {
namespace {

// Entries that store no message always fit, since they are what frees space.
bool fit_in(const std::vector<EntryPtr>& entries, std::int64_t room) {
  std::uint64_t bytes = 0;
  for (const EntryPtr& entry : entries) bytes += entry->weight();
  if (disk_cost(bytes) <= room) return true;
  bool inserts = false;
  for (const EntryPtr& entry : entries)
    entry->changes.for_each(
        [&](const Change& change) { inserts = inserts || change.operation == Operation::kInsert; });
  return !inserts;
}

bool same_states(const std::vector<message::FollowerReport>& one,
                 const std::vector<message::FollowerReport>& other) {
  return std::ranges::equal(one, other, [](const auto& left, const auto& right) {
    return left.member_id == right.member_id && left.in_sync == right.in_sync &&
           left.can_take_over == right.can_take_over;
  });
}

std::string no_room_for(const std::string& what, const DiskRoom& room) {
  return fmt::format(
      "the follower's disk has no room for {}, with {} to spare. Free space there, or consume or purge "
      "messages",
      what, format_bytes(room.spare_or_none()));
}

}  // namespace

Follower::Follower(Scheduler& loop, Log& log, std::unique_ptr<net::Link> link, LinkOptions options,
                   std::optional<message::Staged>& staged, Events events)
    : loop_(loop),
      log_(log),
      live_member_(link->peer()),
      options_(std::move(options)),
      staged_(staged),
      events_(std::move(events)),
      heard_at_(loop.now()) {
  link_.emplace(
      loop, std::move(link), options_,
      MessageLink::Events{[this](std::optional<message::Message> message) { on_message(std::move(message)); },
                          [this](const std::string& cause) { end_link({cause}); }, [this] { on_beat(); }});
  log_.observe([this] { on_synced(); });
  ask_to_follow();
}

Follower::~Follower() {
  if (phase_ == Phase::kInstalling) return;
  log_.observe([] {});
  if (phase_ != Phase::kStaging) return;
  if (standby() && link_may_resume_) {
    staged_ = {plan_.resumes.checkpoint_id, received_bytes_};
  } else {
    log_.discard_staged();
  }
}

void Follower::say_goodbye(const std::string& reason) {
  if (!link_) return;
  link_->send(message::Goodbye{reason});
  link_->finish();
}

void Follower::report(const message::Fitness& fitness) {
  if (std::exchange(in_sync_, true) && fitness == fitness_) return;
  fitness_ = fitness;
  acknowledge();
}

void Follower::reply(const message::SiteReply& reply) {
  if (link_) link_->send(reply);
}

LogIndex Follower::whole() const {
  const JournalState& state = log_.state();
  return state.lacks_messages() ? state.committed : state.last;
}

std::optional<std::uint64_t> Follower::lag_entries() const {
  if (!live_committed_) return std::nullopt;
  const LogIndex have = phase_ == Phase::kStreaming ? whole() : std::min(whole(), plan_.prefix);
  return *live_committed_ - std::min(have, *live_committed_);
}

CatchUpProgress Follower::progress() const {
  const LogIndex last = log_.state().last;
  return {live_last_ > last ? live_last_ - last : 0, staged_bytes_, plan_.checkpoint_bytes};
}

void Follower::ask_to_follow() {
  phase_ = Phase::kAwaitingPlan;
  link_->send(message::Follow{log_.state(), options_.primary, options_.failure_timeout, options_.site,
                              standby(), staged_, options_.client_addresses});
}

void Follower::on_message(std::optional<message::Message> decoded) {
  if (!decoded) return refuse("a frame was malformed");
  std::visit(
      [this](auto& message) {
        if constexpr (requires { this->on(message); }) {
          on(message);
        } else {
          refuse("a frame came out of turn");
        }
      },
      *decoded);
}

void Follower::on(const message::Plan& plan) {
  if (phase_ != Phase::kAwaitingPlan) return refuse("a second plan came");
  const JournalState& state = log_.state();
  const Obstacle obstacle = standby()
                                ? obstacle_to_standing_by(state, plan.journal_id, plan.epoch, plan.version)
                                : obstacle_to_following(state, plan.journal_id, plan.version);
  if (obstacle != Obstacle::kNone)
    return refuse("the live member's journal or version is not one that may be followed");
  plan_ = plan;
  if (plan.checkpoint_bytes > 0) return begin_checkpoint();
  if (std::exchange(staged_, std::nullopt)) log_.discard_staged();
  if (plan.prefix < state.committed || plan.prefix > state.last ||
      (plan.journal_id != state.journal_id && !state.empty())) {
    return refuse("the plan does not fit the follower's log");
  }
  phase_ = Phase::kCutting;
  log_.follow(plan.journal_id, plan.prefix, lifetime_.guard([this] {
    phase_ = Phase::kStreaming;
    // A backup's permission to give up its journal ends with its grant. A standby never gets one.
    if (Marks marks = log_.state().marks; standby() && std::exchange(marks.rejoined, false))
      log_.store(marks, [] {});
    acknowledge();
  }));
}

void Follower::begin_checkpoint() {
  const message::Staged& from = plan_.resumes;
  const auto earlier = std::exchange(staged_, std::nullopt);
  phase_ = Phase::kStaging;
  if (from.bytes > 0 && (!earlier || earlier->checkpoint_id != from.checkpoint_id ||
                         earlier->bytes != from.bytes || from.bytes > plan_.checkpoint_bytes))
    return refuse("a checkpoint began in its middle");
  if (const auto room = log_.tables().disk_space().room;
      room && plan_.checkpoint_bytes - from.bytes > room->spare_or_none()) {
    return refuse(no_room_for("a checkpoint of " + format_bytes(plan_.checkpoint_bytes), *room) +
                  ". If its old journal fills that disk, stop it, move the contents of its data directory to "
                  "another disk, and start it again while the other member is live");
  }
  received_bytes_ = staged_bytes_ = from.bytes;
  events_.on_change();
  if (staged_bytes_ == plan_.checkpoint_bytes) install();
}

void Follower::on(message::Chunk& chunk) {
  const std::uint64_t size = chunk.bytes.size();
  if (phase_ != Phase::kStaging || size == 0 || size > plan_.checkpoint_bytes - received_bytes_) {
    return refuse("part of a checkpoint came out of turn");
  }
  const std::uint64_t offset = std::exchange(received_bytes_, received_bytes_ + size);
  log_.stage(offset, std::move(chunk.bytes), lifetime_.guard([this, size](const std::string& error) {
    if (!error.empty()) return refuse("the checkpoint could not be stored: " + error);
    staged_bytes_ += size;
    acknowledge();
    if (staged_bytes_ == plan_.checkpoint_bytes) install();
  }));
}

void Follower::install() {
  log_.observe([] {});
  phase_ = Phase::kInstalling;
  log_.install(lifetime_.guard([this, committed = log_.state().committed](const std::string& error) {
    phase_ = Phase::kAwaitingPlan;
    log_.observe([this] { on_synced(); });
    if (error.empty()) ++options_.traffic.checkpoints_received;
    if (error.empty() && plan_.loses_committed) {
      events_.on_warning(fmt::format(
          "{} went live without entries up to {} that were committed here, so acknowledged messages may be "
          "missing. The replaced journal is kept: see `baton journal saved{}`.",
          live_member_.name, number(committed), standby() ? " resend --unshipped" : ""));
    }
    if (deferred_end_) return end_link(*deferred_end_);
    if (!error.empty()) return refuse("the checkpoint could not be installed: " + error);
    plan_.checkpoint_bytes = received_bytes_ = staged_bytes_ = 0;
    ask_to_follow();
    events_.on_change();
  }));
}

void Follower::on(message::Append& append) {
  link_->heartbeat().learn(append.failure_timeout);
  if (append.stalled >= options_.failure_timeout) {
    return end_link({"its disk has synced nothing for " + format_duration(append.stalled), Cause::kFailover});
  }
  live_last_ = append.last;
  const bool first_heard = !std::exchange(live_committed_, append.committed);
  lag_ = append.lag;
  heard_at_ = loop_.now();
  const bool clock_moved = append.clock && clock_offset_.learn(*append.clock, loop_.wall_time());
  const bool regrouped = append.group && (!group_ || !same_states(group_->backups, append.group->backups) ||
                                          group_->loading != append.group->loading);
  if (append.group) group_ = std::move(append.group);
  if (std::exchange(live_member_has_lock_, append.has_lock) != append.has_lock || clock_moved || regrouped ||
      first_heard)
    events_.on_change();
  if (phase_ != Phase::kStreaming) {
    if (!append.entries.empty()) refuse("entries came out of turn");
    return;
  }

  const JournalState& state = log_.state();
  if (append.first != state.last + 1) return refuse("entries came out of order");
  // After the grant, the live member checks this disk's room before it writes (an older release does not), so
  // more of the reserve may be used.
  const ReserveUse use = grant_ ? ReserveUse::kUpkeep : ReserveUse::kMoveAside;
  if (const auto room = log_.tables().disk_space().room;
      room && !fit_in(append.entries, room->with_reserve(use)))
    return refuse(no_room_for("more messages", *room));
  if (append.needs) {
    if (standby()) commit_up_to(append.committed);
    const bool whole_so_far = standby() && (!state.needs || state.whole_at == state.committed);
    log_.require(*append.needs, whole_so_far ? std::optional(state.committed) : std::nullopt);
  }
  for (EntryPtr& entry : append.entries) {
    if (entry->opens ? entry->opens->first_index != state.last + 1 : state.history.empty()) {
      return refuse("an entry came without its version");
    }
    log_.append(std::move(entry));
  }
  commit_up_to(append.committed);
}

void Follower::commit_up_to(LogIndex index) {
  const JournalState& state = log_.state();
  index = std::min(index, state.last);
  // A standby may be promoted at any moment, so it applies nothing that leaves it without a message.
  if (standby() && state.needs && state.needs->index > index) return;
  if (index > state.committed) log_.commit(index);
}

void Follower::on(const message::Grant& grant) {
  // The live member may have advanced since the plan, after losing another backup.
  const Version& known = grant_ ? grant_->version : plan_.version;
  const bool in_order = grant.version.sequence > known.sequence || (!grant_ && grant.version == known);
  if (phase_ != Phase::kStreaming || standby() || !in_order) return refuse("a grant came out of turn");
  grant_ = grant;
  storing_held_ = false;
  on_synced();
}

void Follower::on(const message::TakeOver& take_over) {
  if (take_over.cause == Cause::kForced) return refuse("a handover cannot force the record");
  end_link({fmt::format("it handed over ({})", name_of(take_over.cause)), take_over.cause});
}

void Follower::on(const message::Goodbye& goodbye) { end_link({goodbye.reason}); }

void Follower::on(const message::Successor& successor) {
  end_link({.cause = "it handed over to " + successor.name, .has_successor = true});
}

void Follower::on(const message::SiteRequest& request) {
  if (!standby() || request.kind != message::SiteRequest::Kind::kPrepare)
    return refuse("a frame came out of turn");
  if (phase_ != Phase::kStreaming) return reply({"it is still getting its copy of the journal"});
  events_.on_prepare();
}

void Follower::on(const Demotion& demotion) {
  end_link({.cause = "its site has stepped down", .demotion = demotion});
}

void Follower::on_synced() {
  if (phase_ != Phase::kStreaming) return;
  acknowledge();
  if (!grant_ || log_.synced() < grant_->index || std::exchange(storing_held_, true)) return;
  log_.store(log_.state().marks.holding(grant_->version), lifetime_.guard(events_.on_holding));
}

void Follower::on_beat() {
  const Duration unheard = link_->heartbeat().unheard();
  if (unheard >= options_.failure_timeout) {
    return end_link({"it was silent for " + format_duration(unheard), Cause::kFailover});
  }
  acknowledge();
}

void Follower::acknowledge() {
  const bool reports_whole = standby() && phase_ == Phase::kStreaming;
  link_->send(message::Ack{
      phase_ == Phase::kStreaming ? std::optional(log_.synced()) : std::nullopt, staged_bytes_, in_sync_,
      fitness_, phase_ == Phase::kInstalling ? Duration{} : log_.stalled_for(), link_->heartbeat().unheard(),
      clock_offset_.reading(loop_.wall_time()), log_.tables().disk_space().room,
      reports_whole ? std::min(whole(), log_.synced()) : LogIndex{}});
}

void Follower::refuse(const std::string& cause) {
  link_may_resume_ = false;
  say_goodbye(cause);
  end_link({.cause = cause, .our_fault = true});
}

void Follower::end_link(LinkEnd end) {
  link_.reset();
  if (phase_ == Phase::kInstalling) {
    deferred_end_ = std::move(end);
    return;
  }
  std::exchange(events_.on_link_ended, nullptr)(std::move(end));
}

}  // namespace baton
