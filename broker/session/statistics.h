#pragma once

#include <cstdint>

namespace baton::session {

struct Statistics {
  std::uint64_t connections = 0;
  std::uint64_t connections_accepted = 0;
  std::uint64_t connections_refused = 0;  // For a limit.
  std::uint64_t logins_refused = 0;

  std::uint64_t memory_limit = 0;
  std::uint64_t memory_used = 0;
  std::uint64_t waiting_for_memory = 0;  // Connections that are not read.
  std::uint64_t memory_evictions = 0;    // Times that a stalled client had to give up what it held.
};

}  // namespace baton::session
