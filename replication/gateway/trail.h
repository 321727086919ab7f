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
struct Copy {
  JournalId journal_id;
  std::uint64_t fingerprint = 0;
};

// `branch` is the one that stored the message at that site, if the site can vouch for it.
void extend_trail(std::string& trail, const Copy& from, const std::optional<BranchId>& branch,
                  std::uint64_t sequence);

enum class Visit {
  kNever,
  kBefore,
  kUnsure,  // It has been through another copy of the journal, perhaps before this one was made.
};

// Whether the message has been through that copy. `stored` is null if the copy knows no branches.
Visit visit_of(std::string_view trail, const Copy& copy, const BranchEnds* stored);

}  // namespace baton::gateway
