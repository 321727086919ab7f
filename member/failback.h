#pragma once

#include <optional>

#include "journal/journal_state.h"

namespace baton {

// How long a primary must have been in sync before the live backup `self` hands the role back to it. Empty
// while that would undo a switchover. It is read from the history, so that it outlives either member's
// restart.
std::optional<Duration> failback_delay(const History& history, const MemberId& self, WallTime now);

}  // namespace baton
