#include "replication/log_stream.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "replication/catch_up.h"

namespace baton {

LogStream::LogStream(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
                     const message::Follow& follow, LinkOptions options, Events events,
                     std::unique_ptr<CheckpointTransfer> earlier)
    : loop_(loop),
      log_(log),
      live_log_(live_log),
      link_(loop, std::move(link), options,
            {[this](std::optional<message::Message> message) { on_message(std::move(message)); },
             [this](const std::string& cause) { lose(cause); }, [this] { on_beat(); }}),
      options_(std::move(options)),
      events_(std::move(events)),
      standby_(follow.standby),
      client_addresses_(follow.client_addresses),
      window_bytes_(standby_ ? kStandbyWindowBytes : kBackupWindowBytes) {
  link_.heartbeat().learn(follow.failure_timeout);
  if (standby_) link_.compress_from_now();
  const auto& staged = follow.staged;
  if (earlier && staged && staged->checkpoint_id == earlier->plan.resumes.checkpoint_id &&
      earlier->sender->can_send_from(staged->bytes)) {
    transfer_ = std::move(earlier);
    log::info("Resuming the checkpoint for {} after {}.", follower().name, format_bytes(staged->bytes));
    send_checkpoint(staged->bytes);
  } else {
    plan(follow.state);
  }
}

// A backup waits twice as long for the live member. So when their link is cut, this member advances first,
// and its clients stay where they are. Nobody waits for a standby, so there is no hurry to give it up.
Duration LogStream::silence_limit() {
  const Duration timeout = link_.heartbeat().shorter_timeout();
  return standby_ ? timeout : timeout / 2;
}

message::FollowerReport LogStream::report() const {
  const CheckpointSender* sender = checkpoint();
  return {.name = follower().name,
          .member_id = follower().member_id,
          .checkpoint_done_bytes = sender != nullptr ? sender->staged() : 0,
          .checkpoint_total_bytes = sender != nullptr ? sender->size() : 0,
          .client_addresses = client_addresses_};
}

std::unique_ptr<CheckpointTransfer> LogStream::take_transfer() {
  if (checkpoint() == nullptr || checkpoint()->overdue()) return nullptr;
  checkpoint()->suspend();
  return std::move(transfer_);
}

message::Plan LogStream::current(message::Plan plan) const {
  const JournalState& state = log_.state();
  plan.journal_id = state.journal_id;
  plan.version = *state.marks.held;
  plan.epoch = state.epoch();
  return plan;
}

void LogStream::plan(const JournalState& follower) {
  const CatchUp catch_up = plan_catch_up(log_.state(), follower);
  const message::Plan plan{.prefix = catch_up.prefix, .loses_committed = catch_up.loses_committed};
  // A standby keeps in memory what it has not applied. This limits that to about the log's retention.
  const bool far_from_whole =
      standby_ && follower.lacks_messages() && follower.committed < log_.state().trimmed;
  if (catch_up.needs_checkpoint || far_from_whole) return make_checkpoint(plan);

  phase_ = Phase::kAwaitingCut;
  sent_ = acknowledged_ = catch_up.prefix;
  keep_log_after(sent_);
  watch_gain();
  transfer_.reset();
  link_.send(current(plan));
}

void LogStream::make_checkpoint(const message::Plan& plan) {
  phase_ = Phase::kCheckpoint;
  transfer_ = std::make_unique<CheckpointTransfer>(plan, log_.pin(log_.state().committed));
  log_.checkpoint(lifetime_.guard([this](std::unique_ptr<Checkpoint> made) {
    if (!made) return lose("no checkpoint could be made for it");
    log::info("Sending {} a checkpoint of {}.", follower().name, format_bytes(made->size()));
    transfer_->plan.checkpoint_bytes = made->size();
    transfer_->plan.resumes.checkpoint_id = random_number();
    transfer_->sender.emplace(loop_, std::move(made), options_.checkpoint_rate);
    send_checkpoint(0);
  }));
}

void LogStream::send_checkpoint(std::uint64_t offset) {
  phase_ = Phase::kCheckpoint;
  transfer_->plan.resumes.bytes = offset;
  link_.send(current(transfer_->plan));
  checkpoint()->send_from(offset, [this](std::string chunk) {
    if (chunk.empty()) return lose("its checkpoint could not be read");
    link_.send(message::Chunk{std::move(chunk)});
  });
}

void LogStream::on_message(std::optional<message::Message> decoded) {
  if (!decoded) return lose("it sent a malformed frame");
  if (const auto* ack = std::get_if<message::Ack>(&*decoded)) return on_ack(*ack);
  if (const auto* goodbye = std::get_if<message::Goodbye>(&*decoded)) return lose(goodbye->reason);
  if (const auto* reply = std::get_if<message::SiteReply>(&*decoded); reply != nullptr && events_.on_reply)
    return events_.on_reply(*reply);
  auto* follow = std::get_if<message::Follow>(&*decoded);
  if (follow == nullptr || checkpoint() == nullptr || !checkpoint()->all_sent())
    return lose("it sent a frame out of turn");
  // The follower has just installed our checkpoint. If that lacks messages, another one would lack them too.
  follow->state.needs.reset();
  plan(follow->state);
}

void LogStream::on_ack(const message::Ack& ack) {
  if (!standby_ && ack.stalled >= silence_limit())
    return lose_to_silence("its disk has synced nothing", ack.stalled);
  if (ack.unheard >= silence_limit()) return lose_to_silence("it has heard nothing", ack.unheard);
  if (ack.clock && clock_offset_.learn(*ack.clock, loop_.wall_time())) events_.on_change();
  if (checkpoint() != nullptr) checkpoint()->on_staged(ack.staged_bytes);
  if (!ack.synced) return;

  if (phase_ == Phase::kCheckpoint || *ack.synced < acknowledged_ || *ack.synced > sent_ ||
      ack.whole > *ack.synced)
    return lose("it acknowledged entries that it cannot have");
  phase_ = Phase::kStreaming;
  acknowledged_ = *ack.synced;
  for (; !in_flight_.empty() && in_flight_.front().last <= acknowledged_; in_flight_.pop_front())
    in_flight_bytes_ -= in_flight_.front().bytes;
  const auto tell = events_.on_ack;
  tell(ack);
}

void LogStream::on_beat() {
  const Duration unheard = link_.heartbeat().unheard();
  if (unheard >= silence_limit()) return lose_to_silence("it was silent", unheard);
  if (checkpoint() != nullptr && checkpoint()->overdue())
    return lose("it has stopped storing its checkpoint");
  send_entries({});
}

void LogStream::lose_to_silence(const std::string& what, Duration duration) {
  fell_silent_ = true;
  lose(what + " for " + format_duration(duration));
}

void LogStream::watch_gain() {
  const LogIndex committed = live_log_.progress().committed;
  gain_timer_ = loop_.after(kGainInterval, [this, committed, acknowledged = acknowledged_] {
    gaining_ = acknowledged_ >= committed ||
               acknowledged_ - acknowledged > live_log_.progress().committed - committed;
    if (!gaining_) pin_.reset();
    watch_gain();
  });
}

void LogStream::read_committed() {
  reading_ = true;
  const LogIndex up_to = live_log_.progress().committed;
  log_.read(sent_, up_to, kFrameBytes, lifetime_.guard([this, up_to](LogRead read) {
    reading_ = false;
    if (read.entries.empty()) return lose("the log was trimmed before it had caught up");
    const JournalState& state = log_.state();
    send_entries(std::move(read.entries), read.omitted ? state.position_of(state.committed) : std::nullopt);
    events_.on_read(sent_ == up_to);
  }));
}

void LogStream::send_entries(std::vector<EntryPtr> entries, std::optional<Position> needs) {
  const LogIndex first = sent_ + 1;
  if (!entries.empty()) {
    std::size_t bytes = 0;
    for (const EntryPtr& entry : entries) bytes += entry->weight();
    sent_ = sent_ + entries.size();
    in_flight_.push_back({sent_, bytes});
    in_flight_bytes_ += bytes;
  }
  message::Append append{.first = first,
                         .entries = std::move(entries),
                         .committed = live_log_.progress().committed,
                         .last = log_.state().last,
                         .needs = needs,
                         .stalled = log_.stalled_for(),
                         .failure_timeout = options_.failure_timeout,
                         .clock = clock_offset_.reading(loop_.wall_time())};
  events_.on_sending(append);
  link_.send(std::move(append));
}

void LogStream::lose(const std::string& cause) {
  std::exchange(events_.on_lost, nullptr)(std::string(cause));
}

}  // namespace baton
