#pragma once

#include <cstdint>

#include "base/histogram.h"
#include "replication/link_options.h"

namespace baton {

struct MemberCounters : ReplicationTraffic {
  Histogram sync_latency;
  Histogram commit_latency;
  std::uint64_t failovers = 0;  // Times that this process took the role from a failed member.
};

}  // namespace baton
