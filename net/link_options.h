#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/link.h"

namespace baton::net {

class TlsContext;

// Counted at both ends of a handshake, by any thread.
struct LinkCounters {
  std::atomic<std::uint64_t> refused_identities = 0;  // Not the group, member or journal that was meant.
  std::atomic<std::uint64_t> refused_handshakes = 0;  // Another secret or protocol, or no handshake at all.
};

// One end of a handshake.
struct LinkOptions {
  std::function<Identity()> identity;  // Asked for each handshake, since the journal ID can change.
  std::string secret;
  std::shared_ptr<TlsContext> tls;  // Null for none. A client's for a dialler, a server's for an acceptor.
  std::shared_ptr<LinkCounters> counters = std::make_shared<LinkCounters>();
};

}  // namespace baton::net
