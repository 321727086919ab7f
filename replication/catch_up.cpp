#include "replication/catch_up.h"

#include <algorithm>

namespace baton {

Obstacle obstacle_to_following(const JournalState& follower, const JournalId& live_journal,
                               const Version& live_version) {
  const Marks& marks = follower.marks;
  if (follower.journal_id != live_journal && !follower.empty() && !marks.rejoined) return Obstacle::kForeign;
  if (marks.held == live_version) return Obstacle::kNotAdvanced;
  return live_version.sequence > sequence_of(marks.held) ? Obstacle::kNone : Obstacle::kAhead;
}

Obstacle obstacle_to_standing_by(const JournalState& standby, const JournalId& live_journal,
                                 const Epoch& live_epoch, const Version& live_version) {
  if (standby.empty() || standby.marks.rejoined) return Obstacle::kNone;
  if (standby.journal_id != live_journal) return Obstacle::kForeign;
  if (standby.history.empty()) return Obstacle::kNone;
  const Activation& newest = standby.history.back();
  if (newest.epoch != live_epoch) return newest.epoch < live_epoch ? Obstacle::kNone : Obstacle::kAhead;
  const bool succeeded = newest.version == live_version || newest.version.sequence < live_version.sequence;
  return succeeded ? Obstacle::kNone : Obstacle::kAhead;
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

void Pace::update(Instant now, LogIndex others, LogIndex acknowledged, std::size_t waiting_bytes) {
  if (timed_ && acknowledged >= timed_->index) {
    const bool late = now > timed_->due;
    if (late && late_times_ == 0) late_since_ = timed_->due;
    if (late) kept_up_since_ = now;
    in_time_ = !late;
    late_times_ = late ? std::min(late_times_ + 1, kLateTimesUntilSlow) : 0;
    slow_ = late_times_ == kLateTimesUntilSlow && now - late_since_ >= kTimeUntilSlow;
    timed_.reset();
  } else if (!timed_ && others > timed_up_to_ && others <= acknowledged) {
    // It was ahead of the others with this entry.
    late_times_ = 0;
    slow_ = false;
  }
  if (!timed_ && others > acknowledged)
    timed_ = Timed{others, now + kTolerance + Duration(waiting_bytes / kSlowestBytesPerMillisecond)};
  timed_up_to_ = others;
}

bool Pace::keeps_up(Instant now) const {
  return now - kept_up_since_ >= kTimeUntilKeptUp && (!timed_ || now <= timed_->due);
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
