#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "tests/sim/nemesis.h"

namespace baton::sim {
namespace {

std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the simulator has one thread.
  return value != nullptr ? std::stoull(value) : fallback;
}

std::string running_seed;

// A failed assertion ends the process, and must still say which seed it was.
void name_running_seed(int /*signal*/) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, running_seed.data(), running_seed.size());
}

TEST(Simulator, RandomFaultsLoseNothingAndLeaveNobodyStuck) {
  const std::uint64_t first = from_environment("BATON_FIRST_SEED", 1);
  const std::uint64_t count = from_environment("BATON_SEEDS", 500);
  std::uint64_t committed = 0;
  std::signal(SIGABRT, name_running_seed);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    running_seed = fmt::format("Seed {} aborted. Repeat it with: scripts/simulate 1 {}\n", seed, seed);
    try {
      committed += simulate(seed);
    } catch (const std::exception& violation) {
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
