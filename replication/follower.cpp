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

std::string no_room_for(const std::string& what, const DiskRoom& room) {
  return fmt::format(
      "the follower's disk has no room for {}, with {} to spare. Free space there, or consume or purge "
      "messages",
      what, format_bytes(room.spare_or_none()));
}

}  // namespace

Follower::Follower(Scheduler& loop, Log& log, std::unique_ptr<net::Link> link, LinkOptions options,
                   Events events)
    : loop_(loop), log_(log), live_member_(link->peer()), options_(options), events_(std::move(events)) {
  link_.emplace(
      loop, std::move(link), options,
      MessageLink::Events{[this](std::optional<message::Message> message) { on_message(std::move(message)); },
                          [this](const std::string& cause) { end_link({cause}); }, [this] { on_beat(); }});
  log_.observe([this] { on_synced(); });
  ask_to_follow();
}

Follower::~Follower() {
  if (phase_ == Phase::kInstalling) return;
  log_.observe([] {});
  if (phase_ == Phase::kStaging) log_.discard_staged();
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

CatchUpProgress Follower::progress() const {
  const LogIndex last = log_.state().last;
  return {live_last_ > last ? live_last_ - last : 0, staged_bytes_, plan_.checkpoint_bytes};
}

void Follower::ask_to_follow() {
  phase_ = Phase::kAwaitingPlan;
  link_->send(message::Follow{log_.state(), options_.primary, options_.failure_timeout});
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
  if (obstacle_to_following(state, plan.journal_id, plan.version) != Obstacle::kNone) {
    return refuse("the live member's journal or version is not one that may be followed");
  }
  plan_ = plan;
  if (plan.checkpoint_bytes > 0) {
    if (const auto room = log_.tables().disk_space().room;
        room && plan.checkpoint_bytes > room->spare_or_none())
      return refuse(
          no_room_for("a checkpoint of " + format_bytes(plan.checkpoint_bytes), *room) +
          ". If its old journal fills that disk, stop it, move the contents of its data directory to "
          "another disk, and start it again while the other member is live");
    phase_ = Phase::kStaging;
    return events_.on_change();
  }
  if (plan.prefix < state.committed || plan.prefix > state.last ||
      (plan.journal_id != state.journal_id && !state.empty())) {
    return refuse("the plan does not fit the follower's log");
  }
  phase_ = Phase::kCutting;
  log_.follow(plan.journal_id, plan.prefix, lifetime_.guard([this] {
    phase_ = Phase::kStreaming;
    acknowledge();
  }));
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
          "missing. The replaced journal is kept: see `baton journal saved`.",
          live_member_.name, number(committed)));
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
  const bool clock_moved = append.clock && clock_offset_.learn(*append.clock, loop_.wall_time());
  if (std::exchange(live_member_has_lock_, append.has_lock) != append.has_lock || clock_moved)
    events_.on_change();
  if (phase_ != Phase::kStreaming) {
    if (!append.entries.empty()) refuse("entries came out of turn");
    return;
  }

  const JournalState& state = log_.state();
  if (append.first != state.last + 1) return refuse("entries came out of order");
  // After the grant, the live member checks this disk's room before it writes (an older release does not), so
  // more of the reserve may be used.
  const ReserveUse use = grant_index_ ? ReserveUse::kUpkeep : ReserveUse::kMoveAside;
  if (const auto room = log_.tables().disk_space().room;
      room && !fit_in(append.entries, room->with_reserve(use)))
    return refuse(no_room_for("more messages", *room));
  if (append.needs) log_.require(*append.needs);
  for (EntryPtr& entry : append.entries) {
    if (entry->opens ? entry->opens->first_index != state.last + 1 : state.history.empty()) {
      return refuse("an entry came without its version");
    }
    log_.append(std::move(entry));
  }
  if (const LogIndex committed = std::min(append.committed, state.last); committed > state.committed) {
    log_.commit(committed);
  }
}

void Follower::on(const message::Grant& grant) {
  if (phase_ != Phase::kStreaming || grant_index_ || grant.version != plan_.version) {
    return refuse("a grant came out of turn");
  }
  grant_index_ = grant.index;
  on_synced();
}

void Follower::on(const message::TakeOver& take_over) {
  if (take_over.cause == Cause::kForced) return refuse("a handover cannot force the record");
  end_link({fmt::format("it handed over ({})", name_of(take_over.cause)), take_over.cause});
}

void Follower::on(const message::Goodbye& goodbye) { end_link({goodbye.reason}); }

void Follower::on_synced() {
  if (phase_ != Phase::kStreaming) return;
  acknowledge();
  if (!grant_index_ || log_.synced() < *grant_index_ || std::exchange(storing_held_, true)) return;
  log_.store(log_.state().marks.holding(plan_.version), lifetime_.guard(events_.on_holding));
}

void Follower::on_beat() {
  const Duration unheard = link_->heartbeat().unheard();
  if (unheard >= options_.failure_timeout) {
    return end_link({"it was silent for " + format_duration(unheard), Cause::kFailover});
  }
  acknowledge();
}

void Follower::acknowledge() {
  link_->send(message::Ack{
      phase_ == Phase::kStreaming ? std::optional(log_.synced()) : std::nullopt, staged_bytes_, in_sync_,
      fitness_, phase_ == Phase::kInstalling ? Duration{} : log_.stalled_for(), link_->heartbeat().unheard(),
      clock_offset_.reading(loop_.wall_time()), log_.tables().disk_space().room});
}

void Follower::refuse(const std::string& cause) {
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
