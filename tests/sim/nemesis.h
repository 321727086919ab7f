#pragma once

#include <cstdint>

namespace baton::sim {

// Runs a group of the seed's choosing through random faults, and then until it is whole. Throws a Violation.
// Returns how many entries were committed.
std::uint64_t simulate(std::uint64_t seed);

}  // namespace baton::sim
