#include "replication/follower_link.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace baton {

FollowerLink::FollowerLink(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
                           const message::Follow& follow, LinkOptions options, Events events)
    : loop_(loop),
      log_(log),
      live_log_(live_log),
      link_(loop, std::move(link), options,
            {[this](std::optional<message::Message> message) { on_message(std::move(message)); },
             [this](const std::string& cause) { lose(cause); }, [this] { on_beat(); }}),
      options_(options),
      events_(std::move(events)),
      version_(*log.state().marks.held),
      follower_is_primary_(follow.primary) {
  link_.heartbeat().learn(follow.failure_timeout);
  plan(follow.state);
}

CatchUpProgress FollowerLink::progress() const {
  return {log_.state().last - acknowledged_, checkpoint_ ? checkpoint_->staged() : 0,
          checkpoint_ ? checkpoint_->size() : 0, live_log_.progress().backup_room};
}

void FollowerLink::plan(const JournalState& follower) {
  const CatchUp catch_up = plan_catch_up(log_.state(), follower);
  const message::Plan plan{log_.state().journal_id, version_, catch_up.prefix, 0, catch_up.loses_committed};
  checkpoint_.reset();
  if (catch_up.needs_checkpoint) return send_checkpoint(plan);

  phase_ = Phase::kAwaitingCut;
  sent_ = acknowledged_ = catch_up.prefix;
  pin_ = log_.pin(sent_);
  link_.send(plan);
}

void FollowerLink::send_checkpoint(message::Plan plan) {
  phase_ = Phase::kCheckpoint;
  // The log is kept from here on for as long as the transfer takes. Otherwise a large journal's log would be
  // trimmed past every checkpoint before that had arrived.
  pin_ = log_.pin(log_.state().committed);
  log_.checkpoint(lifetime_.guard([this, plan](std::unique_ptr<Checkpoint> checkpoint) mutable {
    if (!checkpoint) return lose("no checkpoint could be made for it");
    plan.checkpoint_bytes = checkpoint->size();
    log::info("Sending {} a checkpoint of {}.", follower().name, format_bytes(plan.checkpoint_bytes));
    link_.send(plan);
    checkpoint_.emplace(loop_, std::move(checkpoint), options_.checkpoint_rate, [this](std::string chunk) {
      if (chunk.empty()) return lose("its checkpoint could not be read");
      link_.send(message::Chunk{std::move(chunk)});
    });
  }));
}

void FollowerLink::on_message(std::optional<message::Message> decoded) {
  if (!decoded) return lose("it sent a malformed frame");
  if (const auto* ack = std::get_if<message::Ack>(&*decoded)) return on_ack(*ack);
  if (const auto* goodbye = std::get_if<message::Goodbye>(&*decoded)) return lose(goodbye->reason);
  auto* follow = std::get_if<message::Follow>(&*decoded);
  if (follow == nullptr || !checkpoint_ || !checkpoint_->all_sent())
    return lose("it sent a frame out of turn");
  // The follower has just installed our checkpoint. If that lacks messages, another one would lack them too.
  follow->state.needs.reset();
  plan(follow->state);
}

void FollowerLink::on_ack(const message::Ack& ack) {
  if (ack.stalled >= silence_limit())
    return lose("its disk has synced nothing for " + format_duration(ack.stalled));
  if (ack.unheard >= silence_limit()) return lose("it has heard nothing for " + format_duration(ack.unheard));
  if (ack.clock && clock_offset_.learn(*ack.clock, loop_.wall_time())) events_.on_change();
  if (checkpoint_) checkpoint_->on_staged(ack.staged_bytes);
  if (!ack.synced) return;

  if (phase_ == Phase::kCheckpoint || *ack.synced < acknowledged_ || *ack.synced > sent_ ||
      (ack.in_sync && (!granted() || *ack.synced < *grant_index_))) {
    return lose("it acknowledged entries that it cannot have");
  }
  phase_ = Phase::kStreaming;
  acknowledged_ = *ack.synced;
  for (; !in_flight_.empty() && in_flight_.front().last <= acknowledged_; in_flight_.pop_front()) {
    in_flight_bytes_ -= in_flight_.front().bytes;
  }
  const bool changed = ack.in_sync && (!in_sync_ || ack.fitness != fitness_);
  in_sync_ = in_sync_ || ack.in_sync;
  if (changed) fitness_ = ack.fitness;

  if (granted()) {
    live_log_.set_backup_room(ack.room);
    live_log_.set_ceiling(acknowledged_, in_sync_);
  } else {
    throttle_.sample(loop_.now(), live_log_.progress().committed, acknowledged_);
    if (const auto ceiling = throttle_.ceiling(acknowledged_)) live_log_.set_ceiling(*ceiling, false);
  }
  pump();
  if (!changed) return;
  const Task on_change = events_.on_change;
  on_change();
}

void FollowerLink::on_beat() {
  const Duration unheard = link_.heartbeat().unheard();
  if (unheard >= silence_limit()) return lose("it was silent for " + format_duration(unheard));
  if (checkpoint_ && checkpoint_->overdue()) return lose("it has stopped storing its checkpoint");
  send_entries({});
}

void FollowerLink::pump() {
  if (phase_ != Phase::kStreaming || reading_ || in_flight_bytes_ >= kWindowBytes) return;
  if (sent_ < live_log_.progress().committed) return read_committed();

  pin_.reset();
  if (!granted()) grant();
  const LogIndex last = log_.state().last;
  while (sent_ < last && in_flight_bytes_ < kWindowBytes) {
    std::vector<EntryPtr> entries;
    for (std::size_t bytes = 0; sent_ + entries.size() < last && bytes < kFrameBytes;) {
      const EntryPtr& entry = live_log_.uncommitted(sent_ + entries.size() + 1);
      bytes += entry->weight();
      entries.push_back(entry);
    }
    send_entries(std::move(entries));
  }
}

void FollowerLink::read_committed() {
  reading_ = true;
  const LogIndex up_to = live_log_.progress().committed;
  log_.read(sent_, up_to, kFrameBytes, lifetime_.guard([this, up_to](LogRead read) {
    reading_ = false;
    if (read.entries.empty()) return lose("the log was trimmed before it had caught up");
    const JournalState& state = log_.state();
    send_entries(std::move(read.entries), read.omitted ? state.position_of(state.committed) : std::nullopt);
    pin_ = log_.pin(sent_);
    // Under load, more has been committed by the time that a read returns. So the follower counts as close
    // once a read has reached what was committed when it began.
    if (sent_ == up_to && !granted()) grant();
    pump();
  }));
}

void FollowerLink::send_entries(std::vector<EntryPtr> entries, std::optional<Position> needs) {
  const LogIndex first = sent_ + 1;
  if (!entries.empty()) {
    std::size_t bytes = 0;
    for (const EntryPtr& entry : entries) bytes += entry->weight();
    sent_ = sent_ + entries.size();
    in_flight_.push_back({sent_, bytes});
    in_flight_bytes_ += bytes;
  }
  link_.send(message::Append{first, std::move(entries), live_log_.progress().committed, log_.state().last,
                             needs, log_.stalled_for(), options_.failure_timeout, has_lock_,
                             clock_offset_.reading(loop_.wall_time())});
}

void FollowerLink::grant() {
  // The live member starts waiting for this follower before it sends the grant. Everything that was committed
  // without the follower then lies within the grant's index.
  grant_index_ = log_.state().last;
  const message::Grant grant{version_, *grant_index_};
  live_log_.set_ceiling(acknowledged_, false);
  link_.send(grant);
}

void FollowerLink::lose(const std::string& cause) {
  std::exchange(events_.on_lost, nullptr)(std::string(cause));
}

}  // namespace baton
