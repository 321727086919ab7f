#pragma once

#include <algorithm>

#include "journal/journal_state.h"
#include "quorum/record.h"

namespace baton {

// Whether a journal holds the group's current version, and with it every acknowledged write.
inline bool eligible(const JournalId& journal_id, const Marks& marks, const Record& record) {
  const Version& current = record.activation.version;
  return journal_id == record.journal_id && (marks.held == current || marks.pending == current);
}

inline bool eligible(const JournalState& state, const Record& record) {
  return eligible(state.journal_id, state.marks, record);
}

// A log has the entry that opens a version only after the record has named it. So if its history goes on
// after the record's version, the record has gone back. Sequences alone do not tell: a detached journal keeps
// those of its old group.
inline bool has_seen_beyond(const JournalState& state, const Record& record) {
  const auto found = std::ranges::find(state.history, record.activation.version, &Activation::version);
  return state.history.end() - found > 1;
}

// What an operator may be told holds every acknowledged write.
inline bool is_current(const JournalState& state, const Record& record) {
  return eligible(state, record) && !has_seen_beyond(state, record);
}

}  // namespace baton
