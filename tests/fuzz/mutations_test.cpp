#include <gtest/gtest.h>

#include <random>

#include "base/log.h"
#include "base/text.h"
#include "config/settings.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

constexpr int kMutants = 400;

class FuzzTarget : public testing::TestWithParam<std::size_t> {};

// Keeps the targets working between runs of the real fuzzer.
TEST_P(FuzzTarget, SurvivesItsSeedsAndFixedMutantsOfThem) {
  log::set_level(log::Level::kOff);
  const Target target = all_targets().at(GetParam());
  for (const std::string& seed : target.seeds) EXPECT_NO_THROW(target.run(seed)) << printable(seed);

  std::mt19937 random(1);
  for (int i = 0; i < kMutants; ++i) {
    std::string input = target.seeds.at(random() % target.seeds.size());
    for (auto edits = 1 + random() % 4; edits > 0 && !input.empty(); --edits) {
      const std::size_t at = random() % input.size();
      const std::string& other = target.seeds.at(random() % target.seeds.size());
      if (random() % 4 == 0) {
        input.replace(at, 4 * (random() % 4),
                      other.substr(random() % (other.size() + 1), 4 * (random() % 4)));
      } else {
        input[at] = static_cast<char>(random());
      }
    }
    ASSERT_NO_THROW(target.run(input)) << printable(input);
  }
}

INSTANTIATE_TEST_SUITE_P(, FuzzTarget, testing::Range<std::size_t>(0, all_targets().size()),
                         [](const auto& index) { return all_targets().at(index.param).name; });

TEST(FuzzSeeds, TheCheckpointAndTheSettingsAreAccepted) {
  const std::vector<Target> targets = file_targets();
  EXPECT_TRUE(takes_checkpoint(targets.at(0).seeds.back()));
  EXPECT_NO_THROW(config::parse_settings(targets.at(1).seeds.front(), "baton.toml"));
}

}  // namespace
}  // namespace baton::fuzz
