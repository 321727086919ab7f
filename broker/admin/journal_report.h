#pragma once

#include <optional>
#include <string>

#include "broker/admin/json.h"
#include "broker/queues/unreadable.h"
#include "journal/journal_state.h"
#include "quorum/quorum.h"

// The answers about a journal and the record, the same from a running member and from a stopped one's
// directory.
namespace baton::admin {

// What a journal is measured against.
struct Yardstick {
  bool standalone = false;  // The settings have no [ha].
  QuorumRead read;          // Otherwise what ZooKeeper said, or why it was not heard.
};

// Without a state, the member has never started.
Json age_report(const std::optional<JournalState>& known, const Yardstick& yardstick);
// `damage` is empty if the journal itself found none.
Json verify_report(std::string damage, const queues::UnreadableCount& unreadable);
Json history_report(const JournalState& state);
Json quorum_report(const std::string& group, const QuorumView& view);

}  // namespace baton::admin
