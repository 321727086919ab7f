#pragma once

#include <cstdint>

#include "net/link.h"
#include "replication/gateway/protocol.h"

namespace baton::gateway {

// Tells copies of a journal apart when the first release, which has no branches, is involved. All members of
// a group have the same fingerprint. So do copies that keep their group's name, or, if standalone, their name
// and member ID.
inline std::uint64_t fingerprint_of(const net::Identity& site) {
  return hash_of(site.group.empty() ? site.member_id.text() + site.name : site.group);
}

}  // namespace baton::gateway
