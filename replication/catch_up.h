#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "base/time.h"
#include "journal/journal_state.h"

// How a follower's journal becomes a copy of the live member's.
namespace baton {

enum class Obstacle {
  kNone,
  kForeign,      // The follower holds another journal, and no operator has said that it may go.
  kNotAdvanced,  // The follower holds the live member's version: that member has yet to notice a lost link.
  kAhead,        // The follower holds a version that the live member's does not succeed.
};

Obstacle obstacle_to_following(const JournalState& follower, const JournalId& live_journal,
                               const Version& live_version);

// The same for a standby. It holds no version of the live member's site, so its log is compared instead. That
// keeps it from going back with a member or a site that has been replaced and does not know it yet.
Obstacle obstacle_to_standing_by(const JournalState& standby, const JournalId& live_journal,
                                 const Epoch& live_epoch, const Version& live_version);

struct CatchUp {
  LogIndex prefix{};
  bool needs_checkpoint = false;
  bool loses_committed = false;
};

CatchUp plan_catch_up(const JournalState& live, const JournalState& follower);

// How a follower keeps up with the other copies. One entry at a time is timed, from when they have it.
class Pace {
 public:
  explicit Pace(Instant now) : kept_up_since_(now) {}

  // `others` is what all other copies have synced, and `waiting_bytes` what may be queued before it.
  void update(Instant now, LogIndex others, LogIndex acknowledged, std::size_t waiting_bytes);
  // It has been late with every entry for a while.
  [[nodiscard]] bool slow() const { return slow_; }
  // It has all that the others have, or was in time with the latest entry.
  [[nodiscard]] bool close(Instant now) const { return !timed_ || (in_time_ && now <= timed_->due); }
  // It has been late with none for a while.
  [[nodiscard]] bool keeps_up(Instant now) const;

 private:
  // Under full load the slowest copy always has a queue, even if it is hardly slower. So each byte that waits
  // is allowed for.
  static constexpr Duration kTolerance = 50ms;
  static constexpr std::size_t kSlowestBytesPerMillisecond = 20 * kKiB;
  static constexpr int kLateTimesUntilSlow = 5;
  static constexpr Duration kTimeUntilSlow = 2s;
  static constexpr Duration kTimeUntilKeptUp = 10s;

  struct Timed {
    LogIndex index;
    Instant due;
  };

  std::optional<Timed> timed_;
  LogIndex timed_up_to_{};
  Instant kept_up_since_;
  Instant late_since_;
  int late_times_ = 0;
  bool in_time_ = false;
  bool slow_ = false;
};

// Slows commits when a follower that is catching up has stopped gaining, so that it gets in sync under any
// load.
class CommitThrottle {
 public:
  void sample(Instant now, LogIndex committed, LogIndex acknowledged);
  // Set once pacing has begun: one commit for every two entries that the follower acknowledges.
  [[nodiscard]] std::optional<LogIndex> ceiling(LogIndex acknowledged) const;

 private:
  static constexpr Duration kPatience = 2s;

  struct Sample {
    Instant time;
    LogIndex committed;
    LogIndex acknowledged;
  };

  std::optional<Sample> sample_;
  bool pacing_ = false;
};

}  // namespace baton
