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
  bool our_fault = false;            // Trying again at once would fail the same way.
  bool has_successor = false;        // The live member has told another backup to take over.
  std::optional<Demotion> demotion;  // The live member's site has stepped down.
};

// The end of one replication link at a backup or a standby. Destroying it closes the link for good.
class Follower {
 public:
  struct Events {
    Task on_change;  // A getter's result has changed, or a checkpoint began or ended.
    std::function<void(const std::string& warning)> on_warning;
    Task on_holding;  // It has stored a granted version as `held`. The owner must soon call report().
    std::function<void(LinkEnd)> on_link_ended;  // Must destroy the Follower.
    Task on_prepare;  // Only a standby's owner sets it, and must then call reply(). See message::SiteRequest.
  };

  // `staged` outlives the Follower. A standby leaves there what it has of a checkpoint, for the next link.
  Follower(Scheduler& loop, Log& log, std::unique_ptr<net::Link> link, LinkOptions options,
           std::optional<message::Staged>& staged, Events events);
  ~Follower();

  void say_goodbye(const std::string& reason);
  // Tells the live member whether this member could take over. The follower counts as in sync only from the
  // first report on, so that nobody sees it in sync without knowing that.
  void report(const message::Fitness& fitness);
  void reply(const message::SiteReply& reply);

  [[nodiscard]] const net::Identity& live_member() const { return live_member_; }
  [[nodiscard]] bool in_sync() const { return in_sync_; }
  [[nodiscard]] const message::Fitness& fitness() const { return fitness_; }
  // See message::Append.
  [[nodiscard]] bool live_member_has_lock() const { return live_member_has_lock_; }
  [[nodiscard]] std::optional<Duration> clock_offset() const { return clock_offset_.estimate(); }
  [[nodiscard]] CatchUpProgress progress() const;
  // Empty if the live member runs the first release.
  [[nodiscard]] const std::optional<message::GroupReport>& group() const { return group_; }
  // The log takes no call meanwhile, and the Follower must not be destroyed if the log is to be used again.
  [[nodiscard]] bool installing() const { return phase_ == Phase::kInstalling; }

  // Of a standby: how far a promotion now would be behind, as the live member said at heard_at().
  [[nodiscard]] std::optional<std::uint64_t> lag_entries() const;
  [[nodiscard]] std::optional<Duration> lag() const {
    return !lag_ && lag_entries() == 0 ? Duration{} : lag_;
  }
  [[nodiscard]] Instant heard_at() const { return heard_at_; }

 private:
  enum class Phase { kAwaitingPlan, kStaging, kInstalling, kCutting, kStreaming };

  [[nodiscard]] bool standby() const { return events_.on_prepare != nullptr; }
  [[nodiscard]] LogIndex whole() const;
  void ask_to_follow();
  void begin_checkpoint();
  void commit_up_to(LogIndex index);
  void on_message(std::optional<message::Message> decoded);
  void on(const message::Plan& plan);
  void on(message::Chunk& chunk);
  void on(message::Append& append);
  void on(const message::Grant& grant);
  void on(const message::TakeOver& take_over);
  void on(const message::Goodbye& goodbye);
  void on(const message::Successor& successor);
  void on(const message::SiteRequest& request);
  void on(const Demotion& demotion);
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
  std::optional<message::Staged>& staged_;
  Events events_;
  std::optional<MessageLink> link_;  // Empty once the link has ended.

  Phase phase_ = Phase::kAwaitingPlan;
  message::Plan plan_;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t staged_bytes_ = 0;
  bool link_may_resume_ = true;  // False once this end has refused something.
  LogIndex live_last_{};
  std::optional<LogIndex> live_committed_;
  std::optional<Duration> lag_;
  Instant heard_at_;
  std::optional<message::GroupReport> group_;
  std::optional<message::Grant> grant_;
  bool storing_held_ = false;  // For the latest grant.
  bool in_sync_ = false;
  message::Fitness fitness_;
  bool live_member_has_lock_ = false;
  ClockOffset clock_offset_;
  std::optional<LinkEnd> deferred_end_;  // Kept back while a checkpoint is installed.
  Lifetime lifetime_;
};

}  // namespace baton
