#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "replication/gateway/branch.h"

// A message's trail lists the sites that have sent it on. A site takes no message that has been through it,
// so no topology loops.
namespace baton::gateway {

// One copy of a journal.
struct JournalCopy {
  JournalId journal_id;
  std::uint64_t fingerprint = 0;
};

// Adds a site to the trail. `branch` stored the message there. It is empty if the first release may have
// stored it.
void extend_trail(std::string& trail, const JournalCopy& from, const std::optional<BranchId>& branch,
                  std::uint64_t sequence);

enum class Visit {
  kNever,
  kBefore,
  kUnsure,  // The message has been through another copy of the journal, perhaps before this copy was made.
};

// Whether the message has been through that copy. `stored` is null if the copy runs the first release.
Visit visit_of(std::string_view trail, const JournalCopy& copy, const BranchEnds* stored);

}  // namespace baton::gateway
