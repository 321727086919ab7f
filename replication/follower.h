#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "journal/log.h"
#include "replication/clock_offset.h"
#include "replication/message_link.h"

namespace baton {

// Why a follower's link ended.
struct LinkEnd {
  std::string cause;
  // Set if the live member handed over or fell silent, so that asking it again would only waste time.
  std::optional<Cause> take_over;
  bool our_fault = false;  // Trying again at once would fail the same way.
};

// The follower's end of one replication link. Destroying it closes the link for good.
class Follower {
 public:
  struct Events {
    Task on_change;  // A getter's result has changed, or a checkpoint began or ended.
    std::function<void(const std::string& warning)> on_warning;
    Task on_holding;  // It has stored the granted version as `held`. The owner must soon call report().
    std::function<void(LinkEnd)> on_link_ended;  // Must destroy the Follower.
  };

  Follower(Scheduler& loop, Log& log, std::unique_ptr<net::Link> link, LinkOptions options, Events events);
  ~Follower();

  void say_goodbye(const std::string& reason);
  // Tells the live member whether this member could take over. The follower counts as in sync only from the
  // first report on, so that nobody sees it in sync without knowing that.
  void report(const message::Fitness& fitness);

  [[nodiscard]] const net::Identity& live_member() const { return live_member_; }
  [[nodiscard]] bool in_sync() const { return in_sync_; }
  [[nodiscard]] const message::Fitness& fitness() const { return fitness_; }
  // See message::Append.
  [[nodiscard]] bool live_member_has_lock() const { return live_member_has_lock_; }
  [[nodiscard]] std::optional<Duration> clock_offset() const { return clock_offset_.estimate(); }
  [[nodiscard]] CatchUpProgress progress() const;

 private:
  enum class Phase { kAwaitingPlan, kStaging, kInstalling, kCutting, kStreaming };

  void ask_to_follow();
  void on_message(std::optional<message::Message> decoded);
  void on(const message::Plan& plan);
  void on(message::Chunk& chunk);
  void on(message::Append& append);
  void on(const message::Grant& grant);
  void on(const message::TakeOver& take_over);
  void on(const message::Goodbye& goodbye);
  void on_beat();
  void on_synced();
  void install();
  void acknowledge();
  void refuse(const std::string& cause);
  void end_link(LinkEnd end);

  Scheduler& loop_;
  Log& log_;
  net::Identity live_member_;
  LinkOptions options_;
  Events events_;
  std::optional<MessageLink> link_;  // Empty once the link has ended.

  Phase phase_ = Phase::kAwaitingPlan;
  message::Plan plan_;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t staged_bytes_ = 0;
  LogIndex live_last_{};
  std::optional<LogIndex> grant_index_;
  bool storing_held_ = false;
  bool in_sync_ = false;
  message::Fitness fitness_;
  bool live_member_has_lock_ = false;
  ClockOffset clock_offset_;
  std::optional<LinkEnd> deferred_end_;  // Kept back while a checkpoint is installed.
  Lifetime lifetime_;
};

}  // namespace baton
