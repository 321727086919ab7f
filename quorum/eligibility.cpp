#include "quorum/eligibility.h"

#include <algorithm>

namespace baton {

bool eligible(const JournalId& journal_id, const Marks& marks, const Record& record) {
  const Version& current = record.activation.version;
  const bool carried =
      std::ranges::count(record.carried.members, marks.member_id) > 0 && marks.held == record.carried.version;
  return journal_id == record.journal_id && (marks.held == current || marks.pending == current || carried);
}

bool eligible(const JournalState& state, const Record& record) {
  return eligible(state.journal_id, state.marks, record);
}

// Comparing sequences would not do, because a detached journal keeps the high sequences of its old group.
bool has_seen_beyond(const JournalState& state, const Record& record) {
  const auto found = std::ranges::find(state.history, record.activation.version, &Activation::version);
  return state.history.end() - found > 1;
}

bool is_current(const JournalState& state, const Record& record) {
  return eligible(state, record) && !has_seen_beyond(state, record);
}

}  // namespace baton
