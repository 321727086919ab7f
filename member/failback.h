#pragma once

#include <optional>

#include "journal/journal_state.h"

namespace baton {

// How long a primary must have been in sync before the live backup `self` hands the role back to it. Empty
// while a failback would undo an operator's switchover. The delay is computed from the history, so a restart
// of either member does not reset it.
std::optional<Duration> failback_delay(const History& history, const MemberId& self, WallTime now);

}  // namespace baton
