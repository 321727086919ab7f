#include "member/roster.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/error.h"
#include "member/upgrade_status.h"

namespace baton {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class RosterTest : public ::testing::Test {
 protected:
  // As the next live member finds it: a and b read level 2, and the row was written at entry 10.
  Roster stored() {
    Roster roster;
    roster.record("a", a, FeatureLevel::k2);
    roster.record("b", b, FeatureLevel::k2);
    roster.resolve("b:1", b);
    return Roster::decode(roster.encode(LogIndex{10})).value();
  }

  static Activation went_live(const std::string& name, MemberId id, std::uint64_t index, Cause cause) {
    return {.member_id = id, .member_name = name, .cause = cause, .first_index = LogIndex{index}};
  }

  static std::vector<std::string> levels(const Roster& roster) {
    std::vector<std::string> found;
    for (const RosterEntry& entry : roster.entries())
      found.push_back(fmt::format("{}={}", entry.name, number(entry.highest_level)));
    return found;
  }

  const MemberId a = MemberId::random();
  const MemberId b = MemberId::random();
  const std::vector<Address> peers{{"b", 1}};
};

TEST_F(RosterTest, TheFirstOneHoldsWhoeverWasLiveAndEveryConfiguredPeer) {
  Roster roster;
  const MemberId rebuilt = MemberId::random();
  roster.account_for({went_live("a", a, 1, Cause::kFirstStart), went_live("a", rebuilt, 5, Cause::kFailover)},
                     FeatureLevel::k1, peers);
  EXPECT_THAT(levels(roster), ElementsAre("a=1", "b:1=1"));
  EXPECT_EQ(roster.entries().front().member_id, rebuilt);

  roster.record("b", b, FeatureLevel::k2);
  roster.resolve("b:1", b);
  EXPECT_THAT(levels(roster), ElementsAre("a=1", "b=2"));
}

TEST_F(RosterTest, ItIsTrustedIfItsWriterHasBeenLiveEverSince) {
  Roster roster = stored();
  roster.account_for({went_live("a", a, 10, Cause::kStart), went_live("a", a, 20, Cause::kBackupLost)},
                     FeatureLevel::k1, peers);
  EXPECT_THAT(levels(roster), ElementsAre("a=2", "b=2"));
}

TEST_F(RosterTest, EveryLevelIsInDoubtOnceAMemberHasServedWithoutWritingIt) {
  const History history{went_live("a", a, 9, Cause::kStart),
                        went_live("c", MemberId::random(), 11, Cause::kFailover)};
  Roster roster = stored();
  roster.account_for(history, FeatureLevel::k1, {{"b", 1}, {"d", 1}});
  EXPECT_THAT(levels(roster), ElementsAre("a=1", "b=1", "c=1", "d:1=1"));

  // The first release cannot have served a raised journal.
  roster = stored();
  roster.account_for(history, FeatureLevel::k2, peers);
  EXPECT_THAT(levels(roster), ElementsAre("a=2", "b=2"));
}

TEST_F(RosterTest, AHistoryThatNoLongerReachesBackToItLeavesItInDoubt) {
  History history;
  while (history.size() < kMaxHistory - 1)
    history.push_back(went_live("a", a, 20 + history.size(), Cause::kBackupLost));
  Roster roster = stored();
  roster.account_for(history, FeatureLevel::k1, peers);
  EXPECT_THAT(levels(roster), ElementsAre("a=1", "b=1"));
}

TEST_F(RosterTest, AJournalThatWasServedAloneHasLeftItsMembersBehind) {
  Roster roster = stored();
  roster.account_for({went_live("a", a, 11, Cause::kStandalone)}, FeatureLevel::k2, {});
  EXPECT_THAT(roster.entries(), IsEmpty());
}

TEST_F(RosterTest, ItKeepsANewerProgramsLevelAndStaysWithinItsLimit) {
  Roster roster;
  for (std::size_t i = 0; i <= Roster::kMaxEntries; ++i)
    roster.record(std::to_string(i), MemberId::random(), FeatureLevel{7});
  EXPECT_EQ(roster.entries().size(), Roster::kMaxEntries);
  EXPECT_EQ(levels(roster).front(), "1=7");
  EXPECT_EQ(Roster::decode(roster.encode({})).value().entries(), roster.entries());
  EXPECT_FALSE(Roster::decode("\xff"));
}

TEST_F(RosterTest, TheUpgradeIsDueOnlyOnTheLiveMemberAndWhenNobodyBlocksIt) {
  UpgradeStatus status{FeatureLevel::k1};
  EXPECT_FALSE(status.due());
  EXPECT_THROW(status.check_not_blocked(), Error);

  status.roster = {{"a", a, kHighestFeatureLevel}, {"b", b, FeatureLevel::k1}};
  EXPECT_THAT(status.blocked_by(), ElementsAre("b"));
  EXPECT_THAT([&] { status.check_not_blocked(); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("baton member forget")));

  status.roster.pop_back();
  EXPECT_TRUE(status.due());
  EXPECT_THAT(status.advice(), ::testing::HasSubstr("baton upgrade finish"));

  status.level = kHighestFeatureLevel;
  EXPECT_FALSE(status.due());
  EXPECT_EQ(status.advice(), "");
}

}  // namespace
}  // namespace baton
