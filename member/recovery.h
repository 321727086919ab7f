#pragma once

#include <string>
#include <vector>

#include "member/next_step.h"
#include "member/roster.h"

namespace baton {

// Decides, without a record, whether a stopped member's journal has every acknowledged write. A member stores
// a version as `held` before anything is acknowledged under it, so the highest `held` of all members is
// current. That is proof only if every member has answered, and none has lost or given up its data.
//
// `situation` has ZooKeeper's view, and an answer from each peer. Returns what stands
// against the journal and what would help, or an empty text.
std::string doubt_about_recovery(const std::string& name, const JournalState& state,
                                 const std::vector<RosterEntry>& roster, const Situation& situation);

}  // namespace baton
