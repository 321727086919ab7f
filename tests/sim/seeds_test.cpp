#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <set>
#include <string>

#include "tests/sim/random_run.h"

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

const std::uint64_t first_seed = from_environment("BATON_FIRST_SEED", 1);
const std::uint64_t seed_count = from_environment("BATON_SEEDS", 100);

Ledger::Totals run_seeds(Load load) {
  Ledger::Totals totals;
  std::signal(SIGABRT, name_running_seed);
  for (std::uint64_t seed = first_seed; seed < first_seed + seed_count; ++seed) {
    running_seed = fmt::format("Seed {} aborted. Repeat it with: scripts/simulate 1 {}\n", seed, seed);
    try {
      totals.add(simulate(seed, load).totals);
    } catch (const Violation& violation) {
      ADD_FAILURE() << "Seed " << seed << ": " << violation.what() << "Repeat it with: scripts/simulate 1 "
                    << seed;
      return totals;
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what() << "\n" << running_seed;
      return totals;
    }
  }
  fmt::print("{} seeds from {} passed.\n", seed_count, first_seed);
  return totals;
}

TEST(Simulator, RandomFaultsLoseNothingAndLeaveNobodyStuck) {
  EXPECT_GT(run_seeds(Load::kOneQueue).stored, 0U);
}

TEST(Simulator, RandomFaultsBreakNoGuaranteeOfQueuesOrGateways) {
  const Ledger::Totals totals = run_seeds(Load::kMixed);
  if (HasFailure()) return;
  for (const auto& [what, total] : {std::pair{"messages stored", totals.stored},
                                    {"messages sent again though stored", totals.duplicates},
                                    {"transactions", totals.transactions},
                                    {"deliveries", totals.deliveries},
                                    {"scheduled messages", totals.scheduled},
                                    {"dead letters", totals.dead_letters},
                                    {"expired messages", totals.expired},
                                    {"messages through a gateway", totals.from_other_site},
                                    {"feature levels raised", totals.upgrades}}) {
    fmt::print("{:12} {}\n", total, what);
    EXPECT_TRUE(total > 0 || seed_count < 100) << "So many seeds must get to " << what;
  }
  fmt::print("{:12} deliveries by a deposed member of what its successor had removed\n",
             totals.stale_deliveries);
}

TEST(Simulator, RandomFaultsDuringSiteSwitchoversLoseNothing) {
  const std::uint64_t epochs = run_seeds(Load::kStandby).epochs;
  fmt::print("{} switchovers were finished or undone.\n", epochs);
  EXPECT_TRUE(epochs > 0 || seed_count < 100 || HasFailure());
}

TEST(Simulator, RandomFaultsAndDisastersLeaveOneSiteWithAWholeState) {
  const std::uint64_t epochs = run_seeds(Load::kDisasters).epochs;
  fmt::print("{} epochs began.\n", epochs);
  EXPECT_TRUE(epochs > 0 || seed_count < 100 || HasFailure());
}

// The second run gets other addresses from the allocator, so this also finds an order that depends on them.
TEST(Simulator, ASeedAlwaysRunsTheSameWay) {
  std::set<std::uint64_t> digests;
  const std::uint64_t count = 10;
  for (std::uint64_t seed = 1; seed <= count; ++seed) digests.insert(simulate(seed, Load::kMixed).digest);
  EXPECT_EQ(digests.size(), count);
  for (std::uint64_t seed = count; seed >= 1; --seed)
    EXPECT_TRUE(digests.contains(simulate(seed, Load::kMixed).digest)) << "seed " << seed;
}

}  // namespace
}  // namespace baton::sim
