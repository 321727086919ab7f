#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "tests/sim/group.h"
#include "tests/sim/nemesis.h"

namespace baton::sim {
namespace {

std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the simulator has one thread.
  return value != nullptr ? std::stoull(value) : fallback;
}

TEST(Simulator, RandomFaultsLoseNothingAndLeaveNobodyStuck) {
  const std::uint64_t first = from_environment("BATON_FIRST_SEED", 1);
  const std::uint64_t count = from_environment("BATON_SEEDS", 500);
  std::uint64_t committed = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    try {
      committed += simulate(seed);
    } catch (const Violation& violation) {
      FAIL() << "Seed " << seed << ": " << violation.what() << "Repeat it with: scripts/simulate 1 " << seed;
    }
  }
  fmt::print("{} seeds from {} passed, committing {} entries.\n", count, first, committed);
}

TEST(Simulator, ASeedAlwaysRunsTheSameWay) {
  EXPECT_EQ(simulate(7), simulate(7));
  EXPECT_NE(simulate(7), simulate(8));
}

}  // namespace
}  // namespace baton::sim
