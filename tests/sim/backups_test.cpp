#include <gmock/gmock.h>

#include "tests/sim/story.h"

namespace baton::sim {
namespace {

void run_until_copies(Story& group, std::size_t copies, Duration limit = 60s) {
  group.world.run_until(
      fmt::format("{} copies are in sync", copies), [&] { return group.copies() == copies && group.whole(); },
      limit);
}

void start_members(Story& group) {
  for (std::size_t member = 0; member < group.size(); ++member) group.start(member);
  run_until_copies(group, std::min(group.size(), config::kMaxCopies));
  group.world.run_for(300ms);
}

TEST(SeveralBackups, TheLastOfThreeServesWheneverTheOtherTwoCrash) {
  for (const auto& [first, second] : {std::pair{kC, kA}, {kA, kB}, {kB, kC}}) {
    for (std::size_t steps = 0; steps < 80; ++steps) {
      SCOPED_TRACE(fmt::format("{} and, {} steps later, {}", first, steps, second));
      Story group(steps, {.members = 3, .min_copies = 2});
      start_members(group);
      group.crash(first);
      group.world.run_steps(steps);
      const std::size_t last = kA + kB + kC - first - second;
      // A member that has taken over carries nobody, so it is the only current one until its first grant.
      const Record record = *group.zookeeper().record();
      const bool taking_over =
          first == kA && group.disk(last).synced.state.marks.held != record.activation.version;
      if (taking_over || (first == kA && group.disk(second).synced.state.marks.pending)) continue;
      group.crash(second);
      group.world.run_for(5s);
      run_until_serving(group, last, 1s);
      EXPECT_THAT(group.status(last)->reason, testing::HasSubstr("held back until 2 copies are in sync"));
    }
  }
}

TEST(SeveralBackups, LosingOneCostsOneAdvanceAndKeepsTheOtherLink) {
  Story group(1, {.members = 3, .min_copies = 2});
  start_members(group);
  const Sequence before = group.zookeeper().record()->activation.version.sequence;
  group.crash(kC);
  const Instant end = group.world.now() + 5s;
  group.world.run_until("B has dropped out, or the time is up", [&] {
    return group.status(kB)->state != MemberState::kInSync || group.world.now() >= end;
  });
  EXPECT_EQ(group.status(kB)->state, MemberState::kInSync);
  EXPECT_EQ(sequence_of(group.disk(kB).synced.state.marks.held), next(before));
  EXPECT_EQ(group.status(kB)->copies, 2U);
  EXPECT_TRUE(group.status(kA)->backup_can_take_over);
}

TEST(SeveralBackups, ACarriedBackupThatHasNotSyncedItsGrantStaysStale) {
  std::size_t stale_and_carried = 0;
  for (std::size_t steps = 0; steps < 30; ++steps) {
    Story group(steps, {.members = 3, .min_copies = 3});
    start_members(group);
    group.crash(kB);
    group.world.run_for(2s);
    group.start(kB);
    group.world.run_steps(steps);
    group.network.cut(kA, kB, group.world.now() + 1h);
    group.world.run_for(300ms);
    group.crash(kC);
    group.world.run_for(300ms);
    const Carried carried = group.zookeeper().record()->carried;
    if (carried.members.empty() || group.disk(kB).synced.state.marks.held == carried.version) continue;
    ++stale_and_carried;
    group.crash(kA);
    group.world.run_for(10s);
    EXPECT_FALSE(group.serving());
  }
  EXPECT_GT(stale_and_carried, 0U);
}

// B's first claim is on its way to ZooKeeper when a lagging server shows it the version that it held.
TEST(SeveralBackups, ACarriedBackupIsNotMisledByAStaleRead) {
  Story group(2, {.members = 3});
  start_members(group);
  const QuorumView before = group.zookeeper().view();
  group.crash(kC);
  group.world.run_until("the record carries B",
                        [&] { return !group.zookeeper().record()->carried.members.empty(); });
  group.crash(kA);
  group.zookeeper().hold_next_claim(group.world.now() + 5s, before);
  run_until_serving(group, kB, 10s);
}

// A's first claim carries B and C, and lands only after C is lost too.
TEST(SeveralBackups, AnAdvanceWhoseOutcomeWasUnknownCarriesWhomTheRecordSays) {
  Story group(3, {.members = 4});
  start_members(group);
  group.zookeeper().hold_next_claim(group.world.now() + 500ms, group.zookeeper().view());
  group.crash(3);
  group.world.run_for(200ms);
  group.crash(kC);
  group.world.run_for(5s);
  EXPECT_EQ(group.serving(), kA);
  EXPECT_EQ(group.zookeeper().record()->carried.members,
            std::vector{group.disk(kB).synced.state.marks.member_id});
}

TEST(SeveralBackups, ASwitchoverGoesToTheNamedMemberAndAFailoverToThePrimary) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Story group(seed, {.members = 3});
    start_members(group);
    group.switchover(kA, "C");
    run_until_serving(group, kC, 500ms);
    run_until_copies(group, 3, 2s);
    group.world.run_for(1min);
    EXPECT_EQ(group.serving(), kC);
    EXPECT_EQ(group.status(kB)->group.backups.front().name, "A");
  }
}

TEST(SeveralBackups, ASwitchoverIsDoneOnlyIfItsSuccessorServes) {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const bool loads = seed % 2 == 0;
    std::optional<std::string> error;
    Story group(seed, {.members = 3});
    start_members(group);
    if (!loads) group.break_service(kC, 100);
    if (seed % 4 < 2) group.slow_service(kC, 10s);
    group.switchover(kA, "C", [&error](const std::string& outcome) { error = outcome; });
    group.world.run_until("the switchover ends", [&] { return error.has_value(); }, 15s);
    EXPECT_EQ(error == "", loads) << error.value_or("");
    EXPECT_EQ(group.serving() == kC, loads);
  }
}

// Core clients have been told of B alone.
TEST(SeveralBackups, TheFirstInLineGetsTheRoleThoughItIsSlower) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Story group(seed, {.members = 3});
    start_members(group);
    group.world.run_for(1s);
    group.freeze(kB);
    group.crash(kA);
    group.world.run_for(200ms);
    group.thaw(kB);
    run_until_serving(group, kB, 500ms);
  }
}

TEST(SeveralBackups, TheSecondInLineWaitsBrieflyForAFrozenFirstAndNotForADeadOne) {
  for (const bool dead : {false, true}) {
    Story group(1, {.members = 3});
    start_members(group);
    group.world.run_for(1s);
    dead ? group.crash(kB) : group.freeze(kB);
    group.crash(kA);
    run_until_serving(group, kC, dead ? 300ms : 2s);
  }
}

TEST(SeveralBackups, ALiveMemberThatIsCutOffLeavesTheRoleToThoseWhoHaveEnoughCopies) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    Story group(seed, {.members = 3, .min_copies = 2});
    start_members(group);
    for (const std::size_t backup : {kB, kC}) {
      if (seed % 3 != 0) group.network.cut(kA, backup, group.world.now() + 1h);
      if (seed % 3 != 1) group.network.cut(backup, kA, group.world.now() + 1h);
    }
    group.world.run_for(1500ms);
    run_until_copies(group, 2, 5s);
    EXPECT_NE(group.serving(), kA);
  }
}

TEST(SeveralBackups, ALiveMemberWhoseBackupsBothFreezeServesConsumersAgain) {
  Story group(11, {.members = 3, .min_copies = 2});
  start_members(group);
  for (const std::size_t backup : {kB, kC}) group.freeze(backup);
  group.world.run_for(1500ms);
  run_until_serving(group, kA, 7s);
}

TEST(SeveralBackups, ThePrimaryGetsTheRoleBack) {
  Story group(4, {.members = 3, .min_copies = 2});
  start_members(group);
  group.crash(kA);
  run_until_copies(group, 2, 1s);
  group.start(kA);
  run_until_serving(group, kA, 5s);
  EXPECT_EQ(last_cause(group), Cause::kFailback);
  run_until_copies(group, 3, 2s);
}

TEST(SeveralBackups, ASlowOneIsLetGoUntilItKeepsUpOrIsNeeded) {
  Story group(5, {.members = 3, .min_copies = 2});
  start_members(group);
  group.disk(kC).slow_until = group.world.now() + 1h;
  run_until_copies(group, 2, 10s);
  group.world.run_for(2min);
  EXPECT_EQ(group.status(kC)->state, MemberState::kSyncing);

  group.crash(kB);
  group.world.run_until("C is in sync", [&] { return group.status(kC)->state == MemberState::kInSync; }, 3s);
  group.world.run_for(1min);
  EXPECT_EQ(group.copies(), 2U);

  group.start(kB);
  group.world.run_until(
      "C is let go again", [&] { return group.status(kC)->state == MemberState::kSyncing; }, 10s);
  group.disk(kC).slow_until = {};
  run_until_copies(group, 3, 15s);
}

TEST(SeveralBackups, OneThatKeepsFreezingMustKeepUpBeforeItCountsAgain) {
  Story group(10, {.members = 3});
  start_members(group);
  for (const std::size_t copies_soon_after : {3U, 2U}) {
    group.freeze(kC);
    group.world.run_for(1500ms);
    group.thaw(kC);
    group.world.run_for(3s);
    EXPECT_EQ(group.copies(), copies_soon_after);
  }
  EXPECT_THAT(group.status(kA)->reason, testing::HasSubstr("C has been slow or silent"));
  run_until_copies(group, 3, 15s);
  EXPECT_THAT(group.status(kA)->reason, testing::EndsWith("in sync."));
}

TEST(SeveralBackups, ASlowOneStaysWhileMinCopiesNeedsIt) {
  Story group(6, {.members = 3, .min_copies = 3});
  start_members(group);
  const auto record = group.zookeeper().record();
  group.disk(kC).slow_until = group.world.now() + 1h;
  group.world.run_for(1min);
  EXPECT_EQ(group.zookeeper().record(), record);
}

void expect_a_silent_spare_to_hold_nothing_up(std::uint64_t seed) {
  Story group(seed, {.members = 6});
  start_members(group);
  std::size_t spare = kB;
  while (group.status(spare)->state == MemberState::kInSync) ++spare;
  EXPECT_THAT(group.status(spare)->reason, testing::HasSubstr("Waiting as a spare"));
  const std::size_t backup = spare == kB ? kC : kB;
  group.freeze(spare);
  group.switchover(kA);
  run_until_serving(group, backup, 300ms);
  run_until_copies(group, 5, 900ms);
  group.crash(backup);
  group.world.run_until("another member serves", [&] { return group.serving().has_value(); }, 300ms);
  EXPECT_EQ(last_cause(group), Cause::kFailover);
}

TEST(SeveralBackups, ASilentSpareHoldsUpNeitherAHandoverNorAFailover) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) expect_a_silent_spare_to_hold_nothing_up(seed);
}

TEST(SeveralBackups, ALostRecordIsRepairedWithoutStoppingAnyone) {
  Story group(7, {.members = 3});
  start_members(group);
  const Version version = group.zookeeper().record()->activation.version;
  group.zookeeper().wipe();
  group.world.run_for(5s);
  EXPECT_THAT(group.status(kA)->warning, testing::HasSubstr("baton quorum repair"));
  group.repair_record(kA);
  group.world.run_for(10s);
  EXPECT_EQ(group.zookeeper().record().value().activation.version, version);
  EXPECT_EQ(group.status(kA)->warning, "");
  group.crash(kA);
  run_until_copies(group, 2, 1s);
}

// A does not know that B has taken over, and has acknowledged more, before ZooKeeper lost the record.
TEST(SeveralBackups, AMemberThatWasReplacedRepairsNothing) {
  Story group(8, {.failback = false});
  start_members(group);
  group.freeze(kA);
  run_until_serving(group, kB, 3s);
  group.world.run_for(3s);
  group.network.cut(kB, kA, group.world.now() + 1h);
  group.zookeeper().wipe();
  group.thaw(kA);
  for (int attempt = 0; attempt < 100; ++attempt) {
    group.repair_record(kA);
    group.world.run_for(20ms);
  }
  if (group.zookeeper().record()) throw Violation("a member that was replaced has written the record");
}

}  // namespace
}  // namespace baton::sim
