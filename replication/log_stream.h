#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "replication/checkpoint_sender.h"
#include "replication/clock_offset.h"
#include "replication/live_log.h"
#include "replication/message_link.h"

namespace baton {

// A checkpoint on its way to one follower. It can outlast a link.
struct CheckpointTransfer {
  message::Plan plan;
  // Keeps the log from the checkpoint on. Otherwise a large journal's log would be trimmed past every
  // checkpoint before that had arrived.
  Handle pin;
  std::optional<CheckpointSender> sender;  // Empty while the checkpoint is being made.
};

// What the live member does alike for a backup and a standby: it finds their common prefix, sends a
// checkpoint if it must, and then sends entries within a window. Its owner chooses the entries.
class LogStream {
 public:
  struct Events {
    std::function<void(const message::Ack&)> on_ack;  // Only of a follower that takes entries.
    // A read_committed() has been sent. `reached` says that it got to what was committed when it began.
    std::function<void(bool reached)> on_read;
    std::function<void(message::Append&)> on_sending;         // May add to the frame.
    std::function<void(const message::SiteReply&)> on_reply;  // May be null.
    Task on_change;                                           // clock_offset() has changed.
    std::function<void(const std::string& cause)> on_lost;    // Must destroy the LogStream.
  };

  static constexpr std::size_t kFrameBytes = kMiB;

  // `earlier` is resumed if the follower still has its start. No event but on_sending comes from in here.
  LogStream(Scheduler& loop, Log& log, LiveLog& live_log, std::unique_ptr<net::Link> link,
            const message::Follow& follow, LinkOptions options, Events events,
            std::unique_ptr<CheckpointTransfer> earlier = nullptr);

  // Whether entries may be sent now.
  [[nodiscard]] bool has_room() const {
    return phase_ == Phase::kStreaming && !reading_ && in_flight_bytes_ < window_bytes_;
  }
  // Sends the next committed entries from the disk, without the messages that have been removed since.
  void read_committed();
  // They must follow sent(). None makes a heartbeat.
  void send_entries(std::vector<EntryPtr> entries, std::optional<Position> needs = std::nullopt);
  void send(const message::Message& message) { link_.send(message); }
  // Lets what was sent leave, even if this is then destroyed.
  void finish() { link_.finish(); }
  // Keeps the log's entries after `index`, instead of those after the common prefix. Empty keeps none.
  // Neither are any kept for a follower that is not gaining().
  void keep_log_after(std::optional<LogIndex> index) {
    pin_ = index && gaining_ ? log_.pin(*index) : nullptr;
  }
  // Null unless a checkpoint is being sent. Call it only just before destroying this.
  [[nodiscard]] std::unique_ptr<CheckpointTransfer> take_transfer();
  void lose(const std::string& cause);

  [[nodiscard]] const net::Identity& follower() const { return link_.peer(); }
  // False if the follower has fallen further behind in the last kGainInterval.
  [[nodiscard]] bool gaining() const { return gaining_; }
  // The link is being lost because the follower or its disk has stopped, not because it was closed.
  [[nodiscard]] bool fell_silent() const { return fell_silent_; }
  [[nodiscard]] bool reading() const { return reading_; }
  [[nodiscard]] LogIndex sent() const { return sent_; }
  [[nodiscard]] LogIndex acknowledged() const { return acknowledged_; }
  [[nodiscard]] std::optional<Duration> clock_offset() const { return clock_offset_.estimate(); }
  // Its name, its ID and the progress of its checkpoint.
  [[nodiscard]] message::FollowerReport report() const;

 private:
  static constexpr std::size_t kBackupWindowBytes = 8 * kMiB;
  // Enough for 160 MiB a second over a round trip of 100 ms.
  static constexpr std::size_t kStandbyWindowBytes = 16 * kMiB;

  static constexpr Duration kGainInterval = 30s;

  enum class Phase { kCheckpoint, kAwaitingCut, kStreaming };
  struct InFlight {
    LogIndex last;
    std::size_t bytes;
  };

  [[nodiscard]] Duration silence_limit();
  [[nodiscard]] CheckpointSender* checkpoint() const {
    return transfer_ && transfer_->sender ? &*transfer_->sender : nullptr;
  }
  [[nodiscard]] message::Plan current(message::Plan plan) const;
  void plan(const JournalState& follower);
  void make_checkpoint(const message::Plan& plan);
  void send_checkpoint(std::uint64_t offset);
  void on_message(std::optional<message::Message> decoded);
  void on_ack(const message::Ack& ack);
  void on_beat();
  void lose_to_silence(const std::string& what, Duration duration);
  void watch_gain();

  Scheduler& loop_;
  Log& log_;
  LiveLog& live_log_;
  MessageLink link_;
  LinkOptions options_;
  Events events_;
  bool standby_;
  ClientAddresses client_addresses_;
  std::size_t window_bytes_;

  Phase phase_ = Phase::kAwaitingCut;
  std::unique_ptr<CheckpointTransfer> transfer_;
  Handle pin_;
  LogIndex sent_{};
  LogIndex acknowledged_{};
  std::deque<InFlight> in_flight_;
  std::size_t in_flight_bytes_ = 0;
  bool reading_ = false;
  bool gaining_ = true;
  Handle gain_timer_;
  bool fell_silent_ = false;
  ClockOffset clock_offset_;
  Lifetime lifetime_;
};

}  // namespace baton
