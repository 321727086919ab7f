#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "replication/catch_up.h"
#include "replication/checkpoint_sender.h"
#include "replication/clock_offset.h"
#include "replication/live_log.h"
#include "replication/message_link.h"

namespace baton {

// The live member's end of one replication link: catch-up, the grant, and then every entry as it is appended.
// From the grant on, the LiveLog commits only what this follower has acknowledged. That stays so even if the
// link is lost, until the member has advanced.
class FollowerLink {
 public:
  struct Events {
    Task on_change;  // A getter's result has changed. Must not destroy the FollowerLink.
    std::function<void(const std::string& cause)> on_lost;  // Must destroy the FollowerLink.
  };

  // The follower must have no obstacle to following this member's `held`.
  FollowerLink(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
               const message::Follow& follow, LinkOptions options, Events events);

  // Sends what was appended, as far as the window allows.
  void pump();
  void tell_to_take_over(Cause cause) { link_.send(message::TakeOver{cause}); }
  // See message::Append. The next frame carries it.
  void set_has_lock(bool has_lock) { has_lock_ = has_lock; }

  [[nodiscard]] const net::Identity& follower() const { return link_.peer(); }
  [[nodiscard]] bool follower_is_primary() const { return follower_is_primary_; }
  [[nodiscard]] bool granted() const { return grant_index_.has_value(); }
  [[nodiscard]] bool in_sync() const { return in_sync_; }
  [[nodiscard]] bool can_take_over() const { return in_sync_ && fitness_.can_take_over; }
  [[nodiscard]] const message::Fitness& fitness() const { return fitness_; }
  [[nodiscard]] std::optional<Duration> clock_offset() const { return clock_offset_.estimate(); }
  [[nodiscard]] CatchUpProgress progress() const;

 private:
  static constexpr std::size_t kFrameBytes = kMiB;
  static constexpr std::size_t kWindowBytes = 8 * kMiB;

  enum class Phase { kCheckpoint, kAwaitingCut, kStreaming };
  struct InFlight {
    LogIndex last;
    std::size_t bytes;
  };

  // How long the follower may be silent. The follower waits twice as long for us, so when the link is cut,
  // this member advances first and its clients stay where they are.
  [[nodiscard]] Duration silence_limit() { return link_.heartbeat().shorter_timeout() / 2; }
  void plan(const JournalState& follower);
  void send_checkpoint(message::Plan plan);
  void on_message(std::optional<message::Message> decoded);
  void on_ack(const message::Ack& ack);
  void on_beat();
  void read_committed();
  void send_entries(std::vector<EntryPtr> entries, std::optional<Position> needs = std::nullopt);
  void grant();
  void lose(const std::string& cause);

  Scheduler& loop_;
  Log& log_;
  LiveLog& live_log_;
  MessageLink link_;
  LinkOptions options_;
  Events events_;
  Version version_;
  bool follower_is_primary_;

  Phase phase_ = Phase::kAwaitingCut;
  std::optional<CheckpointSender> checkpoint_;
  Handle pin_;
  CommitThrottle throttle_;
  LogIndex sent_{};
  LogIndex acknowledged_{};
  std::deque<InFlight> in_flight_;
  std::size_t in_flight_bytes_ = 0;
  bool reading_ = false;
  std::optional<LogIndex> grant_index_;
  bool in_sync_ = false;
  message::Fitness fitness_;
  bool has_lock_ = false;
  ClockOffset clock_offset_;
  Lifetime lifetime_;
};

}  // namespace baton
