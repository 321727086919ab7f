#pragma once

#include "journal/journal_state.h"
#include "quorum/record.h"

namespace baton {

// Whether a journal holds the group's current version, or was carried into it. It then has every acknowledged
// write.
bool eligible(const JournalId& journal_id, const Marks& marks, const Record& record);
bool eligible(const JournalState& state, const Record& record);

// Whether the log has a version that came after the record's. That shows that ZooKeeper has lost a write,
// because a version enters a log only after the record has named it.
bool has_seen_beyond(const JournalState& state, const Record& record);

// Whether an operator may be told that this journal holds every acknowledged write.
bool is_current(const JournalState& state, const Record& record);

}  // namespace baton
