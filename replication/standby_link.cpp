#include "replication/standby_link.h"

#include <algorithm>
#include <utility>

namespace baton {

StandbyLink::StandbyLink(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
                         const message::Follow& follow, LinkOptions options, Events events,
                         std::unique_ptr<CheckpointTransfer> earlier)
    : loop_(loop),
      log_(log),
      live_log_(live_log),
      events_(std::move(events)),
      site_(follow.site),
      follower_is_primary_(follow.primary),
      lacks_from_(follow.state.last_write),
      stream_(loop, log, live_log, std::move(link), follow, std::move(options),
              {.on_ack = [this](const message::Ack& ack) { on_ack(ack); },
               .on_read =
                   [this](bool reached) {
                     if (!reached) drop_recent();
                     pump();
                   },
               .on_sending = [this](message::Append& append) { on_sending(append); },
               .on_reply = events_.on_reply,
               .on_change = [] {},
               .on_lost = events_.on_lost},
              std::move(earlier)) {}

std::optional<Duration> StandbyLink::lag() const {
  if (whole_ == live_log_.progress().committed) return Duration{};
  const auto oldest = lacks_from_ && !unapplied_.empty() ? unapplied_.front().oldest : lacks_from_;
  return oldest ? std::optional(std::max(loop_.wall_time() - *oldest, Duration{})) : std::nullopt;
}

message::FollowerReport StandbyLink::report() const {
  message::FollowerReport report = stream_.report();
  report.site = site_;
  report.lag_entries = live_log_.progress().committed - whole_;
  report.lag = lag();
  return report;
}

void StandbyLink::on_committed(LogIndex index, const EntryPtr& entry) {
  if (index == whole_ + 1) lacks_from_ = entry->time;
  if (!stream_.has_room() && !stream_.reading()) return drop_recent();
  if (recent_bytes_ >= kMaxRecentBytes) drop_recent();
  recent_.push_back(entry);
  recent_end_ = index;
  const bool was_small =
      std::exchange(recent_bytes_, recent_bytes_ + entry->weight()) < LogStream::kFrameBytes;
  if (was_small && recent_bytes_ >= LogStream::kFrameBytes) {
    linger_timer_ = loop_.after(0ms, [this] { pump(); });
  } else if (!linger_timer_) {
    linger_timer_ = loop_.after(kLinger, [this] { pump(); });
  }
}

void StandbyLink::drop_recent() {
  recent_.clear();
  recent_bytes_ = 0;
}

void StandbyLink::pump() {
  linger_timer_.reset();
  while (stream_.has_room() && stream_.sent() < live_log_.progress().committed) {
    const std::uint64_t unsent = live_log_.progress().committed - stream_.sent();
    if (recent_end_ != live_log_.progress().committed || recent_.size() < unsent)
      return stream_.read_committed();
    std::vector<EntryPtr> entries;
    for (std::size_t bytes = 0; !recent_.empty() && bytes < LogStream::kFrameBytes; recent_.pop_front()) {
      recent_bytes_ -= recent_.front()->weight();
      if (recent_.size() > unsent) continue;  // A read has sent it already.
      bytes += recent_.front()->weight();
      entries.push_back(std::move(recent_.front()));
    }
    stream_.send_entries(std::move(entries));
  }
  if (!stream_.reading()) drop_recent();
}

void StandbyLink::on_sending(message::Append& append) {
  if (!append.entries.empty()) unapplied_.push_back({stream_.sent(), append.entries.front()->time});
  append.lag = lag();
}

void StandbyLink::on_ack(const message::Ack& ack) {
  // The end of a checkpoint may not be committed yet.
  whole_ = std::min(ack.whole, live_log_.progress().committed);
  for (; !unapplied_.empty() && unapplied_.front().last <= whole_; unapplied_.pop_front())
    lacks_from_ = unapplied_.front().oldest;
  if (!stream_.gaining() && whole_ < log_.state().trimmed)
    return stream_.lose("it has fallen behind by more than journal.log_retention");
  stream_.keep_log_after(whole_);
  if (!linger_timer_) pump();
  events_.on_progress();
}

}  // namespace baton
