#include "replication/catch_up.h"

namespace baton {

Obstacle obstacle_to_following(const JournalState& follower, const JournalId& live_journal,
                               const Version& live_version) {
  const Marks& marks = follower.marks;
  if (follower.journal_id != live_journal && !follower.empty() && !marks.rejoined) return Obstacle::kForeign;
  if (marks.held == live_version) return Obstacle::kNotAdvanced;
  return live_version.sequence > sequence_of(marks.held) ? Obstacle::kNone : Obstacle::kAhead;
}

CatchUp plan_catch_up(const JournalState& live, const JournalState& follower) {
  if (follower.journal_id != live.journal_id && !follower.empty()) return {.needs_checkpoint = true};

  const LogIndex prefix = live.common_prefix(follower.history, follower.last);
  const bool applied_beyond = follower.committed > prefix;
  const bool lacks_messages = follower.needs && live.position_of(follower.needs->index) != follower.needs;
  // A history that has forgotten the follower's versions shows no prefix, though nothing diverged.
  const bool forgotten = follower.committed <= live.last && !live.position_of(follower.committed);
  return {prefix, prefix < live.trimmed || applied_beyond || lacks_messages, applied_beyond && !forgotten};
}

void CommitThrottle::sample(Instant now, LogIndex committed, LogIndex acknowledged) {
  if (pacing_ || (sample_ && now - sample_->time < kPatience)) return;
  // Gaining means a quarter faster than the log grows.
  pacing_ = sample_ && 4 * (acknowledged - sample_->acknowledged) < 5 * (committed - sample_->committed);
  sample_ = Sample{now, committed, acknowledged};
}

std::optional<LogIndex> CommitThrottle::ceiling(LogIndex acknowledged) const {
  if (!pacing_) return std::nullopt;
  return sample_->committed + (acknowledged - sample_->acknowledged) / 2;
}

}  // namespace baton
