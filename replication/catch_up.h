#pragma once

#include <cstdint>
#include <optional>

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

struct CatchUp {
  LogIndex prefix{};
  bool needs_checkpoint = false;
  bool loses_committed = false;
};

CatchUp plan_catch_up(const JournalState& live, const JournalState& follower);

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
