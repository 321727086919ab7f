#include "replication/clock_offset.h"

#include <algorithm>
#include <utility>

namespace baton {

bool ClockOffset::learn(const message::ClockReading& theirs, WallTime now) {
  lower_bound_ = theirs.time - now;
  if (!theirs.receiver_ahead_by) return false;
  const Duration lowest = *lower_bound_ - kSlack;
  const Duration highest = -*theirs.receiver_ahead_by + kSlack;
  // A clock was set between the two readings.
  if (lowest > highest) return false;
  const Duration estimate = std::clamp(estimate_.value_or(Duration{}), lowest, highest);
  return std::exchange(estimate_, estimate) != estimate;
}

}  // namespace baton
