#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "replication/catch_up.h"
#include "replication/log_stream.h"

namespace baton {

// The live member's end of the link to one backup: catch-up, the grant, and then every entry as it is
// appended. From the grant on, nothing may be committed that this backup has not acknowledged. That stays so
// even if the link is lost, until the member has advanced.
class BackupLink {
 public:
  // Only on_lost may destroy the BackupLink, and it must.
  struct Events {
    std::function<bool()> may_grant;
    Task on_progress;  // The owner must make the LiveLog wait for acknowledged() at once, if granted().
    Task on_change;    // in_sync(), fitness() or clock_offset() has changed.
    std::function<void(message::Append&)> on_heartbeat;  // May add to the frame.
    std::function<void(const std::string& cause)> on_lost;
  };

  // The follower must have no obstacle to following this member's `held`.
  BackupLink(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
             const message::Follow& follow, LinkOptions options, Events events);

  // Sends what was appended, as far as the window allows.
  void pump();
  // Grants the version that this member holds now, if it has granted an earlier one.
  void grant_again();
  void send_heartbeat() { stream_.send_entries({}); }
  // The link carries nothing after this. The message leaves even if the link is then destroyed.
  void send_last(const message::Message& message);
  void tell_to_take_over(Cause cause) { stream_.send(message::TakeOver{cause}); }
  // See message::Append. The next frame carries it.
  void set_has_lock(bool has_lock) { has_lock_ = has_lock; }

  [[nodiscard]] const net::Identity& follower() const { return stream_.follower(); }
  [[nodiscard]] bool follower_is_primary() const { return follower_is_primary_; }
  [[nodiscard]] bool granted() const { return grant_index_.has_value(); }
  [[nodiscard]] LogIndex acknowledged() const { return stream_.acknowledged(); }
  // Before the grant: how far commits may go if this follower is ever to catch up. Empty if it gains anyway.
  [[nodiscard]] std::optional<LogIndex> throttled_ceiling() const {
    return throttle_.ceiling(acknowledged());
  }
  [[nodiscard]] const std::optional<DiskRoom>& room() const { return room_; }
  [[nodiscard]] bool fell_silent() const { return stream_.fell_silent(); }
  [[nodiscard]] bool in_sync() const { return in_sync_; }
  [[nodiscard]] bool can_take_over() const { return in_sync_ && fitness_.can_take_over; }
  [[nodiscard]] const message::Fitness& fitness() const { return fitness_; }
  [[nodiscard]] std::optional<Duration> clock_offset() const { return stream_.clock_offset(); }
  [[nodiscard]] message::FollowerReport report() const;
  // Forgets that the follower has failed to gain, while its catching up is not worth slower commits.
  void reset_throttle() { throttle_ = {}; }

 private:
  void on_ack(const message::Ack& ack);
  void on_read(bool reached);
  void grant_if_allowed();

  Scheduler& loop_;
  Log& log_;
  LiveLog& live_log_;
  Events events_;
  bool follower_is_primary_;
  CommitThrottle throttle_;
  std::optional<LogIndex> grant_index_;
  bool in_sync_ = false;
  message::Fitness fitness_;
  std::optional<DiskRoom> room_;
  bool has_lock_ = false;
  LogStream stream_;
};

}  // namespace baton
