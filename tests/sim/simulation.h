#pragma once

#include <cstdint>

#include "tests/sim/ledger.h"
#include "tests/sim/network.h"
#include "tests/sim/world.h"

namespace baton::sim {

// What all sites of one run share.
struct Simulation {
  explicit Simulation(std::uint64_t seed) : world(seed) {}

  World world;
  Network network{world};
  Ledger ledger{world};
};

}  // namespace baton::sim
