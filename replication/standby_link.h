#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "replication/log_stream.h"

namespace baton {

// The live member's end of the link to a standby at another site. It sends committed entries only, and is
// never waited for. A standby that keeps up gets them from memory, with every message, so that each of its
// states is one that this member had. One that falls behind gets them from the disk.
class StandbyLink {
 public:
  // Only on_lost may destroy the StandbyLink, and it must.
  struct Events {
    Task on_progress;  // whole() may have risen.
    std::function<void(const message::SiteReply&)> on_reply;
    std::function<void(const std::string& cause)> on_lost;
  };

  StandbyLink(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
              const message::Follow& follow, LinkOptions options, Events events,
              std::unique_ptr<CheckpointTransfer> earlier);

  void on_committed(LogIndex index, const EntryPtr& entry);
  // Sends what is committed now, without waiting for more.
  void pump();

  [[nodiscard]] LogStream& stream() { return stream_; }
  [[nodiscard]] const net::Identity& follower() const { return stream_.follower(); }
  [[nodiscard]] bool follower_is_primary() const { return follower_is_primary_; }
  // The last entry that a promotion there would keep.
  [[nodiscard]] LogIndex whole() const { return whole_; }
  [[nodiscard]] message::FollowerReport report() const;

 private:
  // Entries that are committed within this time share a frame, which compresses better and costs both ends
  // less.
  static constexpr Duration kLinger = 10ms;
  static constexpr std::size_t kMaxRecentBytes = 8 * kMiB;

  struct Frame {
    LogIndex last;
    WallTime oldest;
  };

  [[nodiscard]] std::optional<Duration> lag() const;
  void on_ack(const message::Ack& ack);
  void on_sending(message::Append& append);
  void drop_recent();

  Scheduler& loop_;
  Log& log_;
  LiveLog& live_log_;
  Events events_;
  std::string site_;
  bool follower_is_primary_;
  LogIndex whole_{};
  // No entry that the standby lacks is older than this. Empty if it has no copy yet.
  std::optional<WallTime> lacks_from_;
  std::deque<Frame> unapplied_;  // Sent, and beyond whole_.
  // The newest committed entries, up to recent_end_. They hold memory that clients could use, so they are
  // kept only while they can be sent soon.
  std::deque<EntryPtr> recent_;
  LogIndex recent_end_{};
  std::size_t recent_bytes_ = 0;
  Handle linger_timer_;
  LogStream stream_;
};

}  // namespace baton
