#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/ids.h"

// A message's trail lists the journals that have sent it on, in 16 bytes each. A site takes no message whose
// trail names it, so no topology loops.
namespace baton::gateway {

inline void extend_trail(std::string& trail, JournalId journal) {
  put_fixed(trail, journal.uuid.high);
  put_fixed(trail, journal.uuid.low);
}

inline bool trail_names(std::string_view trail, JournalId journal) {
  for (ByteReader reader(trail); !reader.rest().empty();) {
    if (Uuid{reader.fixed<std::uint64_t>(), reader.fixed<std::uint64_t>()} == journal.uuid) return true;
  }
  return false;
}

}  // namespace baton::gateway
