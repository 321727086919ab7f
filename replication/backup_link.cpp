#include "replication/backup_link.h"

#include <utility>

namespace baton {

BackupLink::BackupLink(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
                       const message::Follow& follow, LinkOptions options, Events events)
    : loop_(loop),
      log_(log),
      live_log_(live_log),
      events_(std::move(events)),
      follower_is_primary_(follow.primary),
      stream_(loop, log, live_log, std::move(link), follow, std::move(options),
              {.on_ack = [this](const message::Ack& ack) { on_ack(ack); },
               .on_read = [this](bool reached) { on_read(reached); },
               .on_sending =
                   [this](message::Append& append) {
                     append.has_lock = has_lock_;
                     if (append.entries.empty()) events_.on_heartbeat(append);
                   },
               .on_change = events_.on_change,
               .on_lost = events_.on_lost}) {}

message::FollowerReport BackupLink::report() const {
  message::FollowerReport report = stream_.report();
  report.in_sync = in_sync_;
  report.can_take_over = can_take_over();
  report.lag_entries = log_.state().last - acknowledged();
  return report;
}

void BackupLink::send_last(const message::Message& message) {
  stream_.send(message);
  stream_.finish();
}

void BackupLink::on_ack(const message::Ack& ack) {
  if (ack.in_sync && (!granted() || acknowledged() < *grant_index_))
    return stream_.lose("it acknowledged entries that it cannot have");
  const bool changed = ack.in_sync && (!in_sync_ || ack.fitness != fitness_);
  in_sync_ = in_sync_ || ack.in_sync;
  if (changed) fitness_ = ack.fitness;
  if (granted()) {
    room_ = ack.room;
  } else {
    throttle_.sample(loop_.now(), live_log_.progress().committed, acknowledged());
  }
  events_.on_progress();
  pump();
  if (changed) events_.on_change();
}

void BackupLink::pump() {
  if (!stream_.has_room()) return;
  if (stream_.sent() < live_log_.progress().committed) return stream_.read_committed();

  grant_if_allowed();
  if (granted()) stream_.keep_log_after(std::nullopt);
  const LogIndex last = log_.state().last;
  while (stream_.sent() < last && stream_.has_room()) {
    std::vector<EntryPtr> entries;
    for (std::size_t bytes = 0; stream_.sent() + entries.size() < last && bytes < LogStream::kFrameBytes;) {
      const EntryPtr& entry = live_log_.uncommitted(stream_.sent() + entries.size() + 1);
      bytes += entry->weight();
      entries.push_back(entry);
    }
    stream_.send_entries(std::move(entries));
  }
  if (!granted()) stream_.keep_log_after(stream_.sent());
}

void BackupLink::on_read(bool reached) {
  stream_.keep_log_after(stream_.sent());
  // Under load, more has been committed by the time that a read returns. So the follower counts as close once
  // a read has reached what was committed when it began.
  if (reached) grant_if_allowed();
  pump();
}

void BackupLink::grant_if_allowed() {
  if (granted() || !events_.may_grant()) return;
  // The live member starts waiting for this follower before it sends the grant. Everything that was committed
  // without the follower then lies within the grant's index.
  grant_index_ = log_.state().last;
  events_.on_progress();
  grant_again();
}

void BackupLink::grant_again() {
  if (granted()) stream_.send(message::Grant{*log_.state().marks.held, *grant_index_});
}

}  // namespace baton
