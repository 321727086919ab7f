#pragma once

#include <cstdint>

#include "tests/sim/ledger.h"

namespace baton::sim {

struct RunResult {
  Ledger::Totals totals;
  std::uint64_t digest = 0;  // Of every event's time, every committed entry and everything that clients saw.
};

enum class Load {
  kOneQueue,  // One site with one sender and one receiver. A run is quick, so more of them try the protocol.
  kMixed,
  kStandby,    // A site and its standby site, with switchovers between them. Nothing may be lost.
  kDisasters,  // The same, but a site is also promoted while it is behind, or while the other serves.
};

// The seed chooses sites, settings and applications. They run through random faults, and must then recover by
// themselves and deliver every message. Throws a Violation.
RunResult simulate(std::uint64_t seed, Load load);

}  // namespace baton::sim
