#pragma once

#include <cstdint>

#include "net/link.h"
#include "replication/gateway/parcel.h"

namespace baton::gateway {

// Tells copies of a journal apart where a Baton that knows no branches is involved. The members of a group
// have one fingerprint. So do copies that keep their group's name, or their name and member ID.
inline std::uint64_t fingerprint_of(const net::Identity& site) {
  return hash_of(site.group.empty() ? site.member_id.text() + site.name : site.group);
}

}  // namespace baton::gateway
