#pragma once

#include <optional>
#include <string>

#include "broker/admin/json.h"
#include "broker/queues/unreadable.h"
#include "journal/journal_state.h"
#include "quorum/quorum.h"

// Reports on a journal and on the group's record in ZooKeeper. The API uses them for a running member, and
// the commands for a stopped member's directory.
namespace baton::admin {

// The result of looking for the group's record, with which a journal is compared.
struct RecordLookup {
  bool standalone = false;  // The settings have no [ha].
  QuorumRead read;          // With [ha]: ZooKeeper's answer, or why there was none.
  bool in_service = false;  // The member runs, and is live or follows the live one.
};

// `known` is empty if the member has never started.
Json age_report(const std::optional<JournalState>& known, const RecordLookup& lookup);
// `damage` is what the journal's checksums found, or empty.
Json verify_report(std::string damage, const queues::UnreadableCount& unreadable);
Json history_report(const JournalState& state);
Json quorum_report(const std::string& group, const QuorumView& view);

}  // namespace baton::admin
