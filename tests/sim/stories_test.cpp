#include <gmock/gmock.h>

#include "tests/sim/story.h"

namespace baton::sim {
namespace {

using ::testing::HasSubstr;

// Crashes either member or both after each step from `provoke` until the pair is whole, in both restart
// orders.
void crash_at_every_step(const std::function<void(Story&)>& provoke) {
  for (std::size_t steps = 0;; ++steps) {
    for (const auto& victims : std::vector<std::vector<std::size_t>>{{kA}, {kB}, {kA, kB}, {kB, kA}}) {
      Story group(steps, {});
      provoke(group);
      group.world.run_steps(steps);
      if (steps > 120 && group.whole()) return;
      for (const std::size_t member : victims) group.crash(member);
      for (const std::size_t member : victims) {
        group.world.run_for(500ms);
        group.start(member);
      }
      ASSERT_NO_THROW(group.run_until_whole()) << "after " << steps << " steps";
    }
  }
}

TEST(SimulatedStory, ACrashAtAnyStepOfTheFirstStartNeedsNoOperator) {
  crash_at_every_step([](Story& group) {
    group.start(kA);
    group.start(kB);
  });
}

TEST(SimulatedStory, ACrashAtAnyStepOfAnAdvanceOrAGrantNeedsNoOperator) {
  crash_at_every_step([](Story& group) {
    start_pair(group);
    group.network.reset(kA);
  });
}

TEST(SimulatedStory, ACrashAtAnyStepOfAHandoverNeedsNoOperator) {
  crash_at_every_step([](Story& group) {
    start_pair(group);
    group.world.run_for(300ms);
    group.switchover(kA);
  });
}

TEST(SimulatedStory, AStaleMemberWaitsForTheOneThatServedAlone) {
  Story group(1, {});
  start_pair(group);
  group.stop(kA);
  run_until_serving(group, kB, 1s);
  group.world.run_for(1s);
  group.stop(kB);
  group.world.run_for(1s);
  group.start(kA);
  group.world.run_for(5min);
  EXPECT_EQ(group.status(kA)->state, MemberState::kWaiting);
  EXPECT_THAT(group.status(kA)->reason, HasSubstr("Waiting for B"));

  group.start(kB);
  run_until_serving(group, kA, 5s);
  EXPECT_EQ(last_cause(group), Cause::kFailback);
}

TEST(SimulatedStory, ACutInEitherDirectionLeavesTheClientsWhereTheyAre) {
  for (const auto& [from, to] : {std::pair{kA, kB}, std::pair{kB, kA}}) {
    Story group(2, {});
    start_pair(group);
    group.network.cut(from, to, group.world.now() + 1h);
    group.world.run_for(30s);
    EXPECT_EQ(group.serving(), kA);
    EXPECT_EQ(last_cause(group), Cause::kBackupLost);
  }
}

TEST(SimulatedStory, AFrozenOrStalledLiveMemberIsReplacedJustAfterTheFailureTimeout) {
  for (const bool stalled : {false, true}) {
    Story group(3, {});
    start_pair(group);
    if (stalled) group.disk(kA).stalled_until = group.world.now() + 1h;
    if (!stalled) group.freeze(kA);
    run_until_serving(group, kB, 2600ms);
    EXPECT_EQ(last_cause(group), Cause::kFailover);
  }
}

TEST(SimulatedStory, APairServesThroughAZooKeeperOutageWithoutAdvancing) {
  Story group(5, {});
  start_pair(group);
  const Version version = group.zookeeper().record()->activation.version;
  for (const std::size_t member : {kA, kB}) group.zookeeper().cut_off(member, group.world.now() + 1min);
  group.world.run_for(10s);
  const std::size_t promised = group.promised();
  group.world.run_for(40s);
  EXPECT_GT(group.promised(), promised);
  group.world.run_for(1min);
  EXPECT_EQ(group.zookeeper().record()->activation.version, version);
  EXPECT_TRUE(group.whole());
}

TEST(SimulatedStory, ALiveMemberCutOffFromZooKeeperHandsOver) {
  Story group(6, {});
  start_pair(group);
  group.zookeeper().cut_off(kA, group.world.now() + 1h);
  group.world.run_for(1min);
  EXPECT_EQ(group.serving(), kB);
  EXPECT_EQ(last_cause(group), Cause::kZooKeeperLost);
}

TEST(SimulatedStory, AMemberThatCannotServeBringsItsBackupInSyncAndHandsOver) {
  Story group(9, {});
  group.start(kA);
  group.break_service(kA, 100);
  group.start(kB);
  run_until_serving(group, kB, 3s);
  EXPECT_EQ(last_cause(group), Cause::kCannotServe);
  EXPECT_EQ(number(group.zookeeper().record()->activation.version.sequence), 2);
}

TEST(SimulatedStory, AMemberThatCouldNotServeGetsNoHandoverForHalfAMinute) {
  Story group(9, {});
  group.start(kA);
  group.break_service(kA, 100);
  group.start(kB);
  group.run_until_whole();
  group.break_service(kA, 0);
  group.switchover(kB);
  group.world.run_for(25s);
  EXPECT_EQ(number(group.zookeeper().record()->activation.version.sequence), 2);
  EXPECT_FALSE(group.status(kA)->ready);
  EXPECT_THAT(group.status(kB)->warning, HasSubstr("A cannot take over: it could not serve"));

  run_until_serving(group, kA, 10s);
  EXPECT_EQ(last_cause(group), Cause::kFailback);
}

// B is live, and A is a primary in sync that cannot take over because of `cause`.
void expect_a_to_look_unfit_and_get_no_handover(Story& group, const std::string& cause) {
  const auto record = group.zookeeper().record();
  group.switchover(kB);
  group.world.run_for(5min);
  EXPECT_EQ(group.zookeeper().record(), record);
  for (const std::size_t member : {kA, kB}) {
    const MemberStatus status = *group.status(member);
    EXPECT_TRUE(status.backup_in_sync);
    EXPECT_FALSE(status.backup_can_take_over);
    EXPECT_EQ(status.ready, member == kB);
    EXPECT_THAT(status.warning, HasSubstr("cannot take over: " + cause));
  }
}

TEST(SimulatedStory, AFailbackWaitsUntilThePrimaryCouldTakeOver) {
  for (const std::string cause : {"connection lost", "writes are denied", "a newer format"}) {
    Story group(13, {});
    start_pair(group);
    group.crash(kA);
    run_until_serving(group, kB, 1s);
    const Instant later = group.world.now() + 1h;
    if (cause == "connection lost") group.zookeeper().cut_off(kA, later);
    if (cause == "writes are denied") group.zookeeper().deny_writes(kA, later);
    group.start(kA);
    if (cause == "a newer format") group.fail_service_check(kA, cause);
    group.world.run_until("the pair is whole", [&] {
      EXPECT_FALSE(group.status(kA)->ready);
      return group.whole();
    });
    expect_a_to_look_unfit_and_get_no_handover(group, cause);

    group.zookeeper().heal();
    group.fail_service_check(kA, "");
    run_until_serving(group, kA, 10s);
    EXPECT_EQ(last_cause(group), Cause::kFailback);
  }
}

TEST(SimulatedStory, ABackupNoticesThatItHasLostThePermissionToWrite) {
  Story group(14, {});
  start_pair(group);
  group.switchover(kA);
  run_until_serving(group, kB, 1s);
  group.run_until_whole();
  EXPECT_TRUE(group.status(kA)->ready);
  group.zookeeper().deny_writes(kA, group.world.now() + 1h);
  group.world.run_for(31s);
  expect_a_to_look_unfit_and_get_no_handover(group, "writes are denied");

  // A stop goes ahead, and the backup takes over once it can.
  group.stop(kB);
  group.world.run_for(1min);
  EXPECT_FALSE(group.serving());
  group.zookeeper().heal();
  run_until_serving(group, kA, 2s);
}

TEST(SimulatedStory, ALiveMemberWarnsIfItCouldNotGoOnAlone) {
  Story group(15, {});
  start_pair(group);
  group.zookeeper().deny_writes(kA, group.world.now() + 1h);
  group.world.run_for(31s);
  EXPECT_THAT(group.status(kA)->warning, HasSubstr("would stop serving if it lost its backup"));
  EXPECT_TRUE(group.status(kA)->backup_can_take_over);
}

TEST(SimulatedStory, AZooKeeperOutageLeavesBothMembersReady) {
  for (const bool wiped : {false, true}) {
    Story group(16, {});
    start_pair(group);
    const Instant start = group.world.now();
    if (wiped) group.zookeeper().wipe();
    // The backup gets ZooKeeper back a little later.
    if (!wiped) group.zookeeper().cut_off(kA, start + 1min);
    if (!wiped) group.zookeeper().cut_off(kB, start + 63s);
    const auto stay_ready_until = [&](Instant end) {
      group.world.run_until(
          "a member is unready, or the time is up",
          [&] { return !group.status(kA)->ready || !group.status(kB)->ready || group.world.now() >= end; },
          5min);
      EXPECT_GE(group.world.now(), end);
    };
    stay_ready_until(start + 50s);
    EXPECT_FALSE(group.status(kA)->backup_can_take_over);
    EXPECT_THAT(group.status(kB)->warning, HasSubstr(wiped ? "baton quorum repair" : "cannot take over"));
    stay_ready_until(start + 2min);
    EXPECT_EQ(group.status(kA)->backup_can_take_over, !wiped);
  }
}

TEST(SimulatedStory, BothMembersWarnWhileTheirClocksDiffer) {
  Story group(17, {});
  start_pair(group);
  group.set_clock_error(kB, 1h);
  group.world.run_for(1s);
  EXPECT_THAT(group.status(kA)->warning, HasSubstr("The clock of B is 60 min ahead of this member's"));
  EXPECT_THAT(group.status(kB)->warning, HasSubstr("The clock of A is 60 min behind this member's"));
  EXPECT_TRUE(group.status(kB)->ready);

  group.set_clock_error(kB, 1s);
  group.world.run_for(1s);
  for (const std::size_t member : {kA, kB}) EXPECT_EQ(group.status(member)->warning, "");
  EXPECT_LE(std::chrono::abs(*group.status(kA)->partner->clock_offset - 1s), 20ms);
}

TEST(SimulatedStory, TwoMembersThatCannotServePassTheRoleSlowly) {
  Story group(11, {});
  for (const std::size_t member : {kA, kB}) {
    group.start(member);
    group.break_service(member, 100);
  }
  group.world.run_for(100s);
  EXPECT_EQ(number(group.zookeeper().record()->activation.version.sequence), 5);
  group.break_service(kB, 0);
  run_until_serving(group, kB, 35s);
}

TEST(SimulatedStory, AFailedStartIsNotTriedAgainUntilWhatItWroteIsCommitted) {
  Story group(10, {.members = 1});
  group.start(kA);
  group.break_service(kA, 100);
  group.world.run_until("A has the role", [&] { return group.disk(kA).synced.state.marks.held.has_value(); });
  group.disk(kA).stalled_until = group.world.now() + 10s;
  group.world.run_for(1s);
  group.break_service(kA, 0);
  group.world.run_for(8s);
  EXPECT_FALSE(group.serving());
  run_until_serving(group, kA, 2s);
}

TEST(SimulatedStory, FailbackDoesNotUndoASwitchover) {
  Story group(7, {});
  start_pair(group);
  group.world.run_for(1s);
  group.switchover(kA);
  group.world.run_for(1min);
  group.crash(kA);
  group.start(kA);
  group.world.run_for(10min);
  EXPECT_EQ(group.serving(), kB);
  EXPECT_TRUE(group.whole());
}

TEST(SimulatedStory, AMemberThatLostTheEndOfItsLogLeavesTheRoleToItsPeer) {
  Story group(8, {.failback = false});
  start_pair(group);
  group.world.run_for(5s);
  group.crash(kA);
  group.crash(kB);
  Contents& damaged = group.disk(kA).synced;
  damaged.lose_after(damaged.state.last - 10);
  group.excuse_damage(kA);
  group.start(kA);
  group.start(kB);
  group.run_until_whole();
  EXPECT_EQ(group.serving(), kB);
}

TEST(SimulatedStory, ARestartedMemberStopsYieldingToAPeerThatCannotReachZooKeeper) {
  Story group(8, {.failback = false});
  start_pair(group);
  group.zookeeper().cut_off(kB, group.world.now() + 1h);
  group.world.run_until("B has synced more than A",
                        [&] { return group.disk(kB).synced.state.last > group.disk(kA).synced.state.last; });
  const LogIndex synced = group.disk(kA).synced.state.last;
  group.crash(kA);
  // Unsynced entries can survive a crash.
  group.disk(kA).synced.lose_after(synced);
  group.start(kA);
  group.world.run_for(5s);
  EXPECT_THAT(group.status(kA)->reason, HasSubstr("Leaving the role"));
  run_until_serving(group, kA, 15s);
}

// With the pair whole and A live: A serves alone, and ZooKeeper then forgets that B is stale.
void expect_b_to_wait_after_the_record_is_put_back(Story& group) {
  ASSERT_EQ(group.serving(), kA);
  const QuorumView snapshot = group.zookeeper().view();
  for (const auto& [from, to] : {std::pair{kA, kB}, std::pair{kB, kA}})
    group.network.cut(from, to, group.world.now() + 1h);
  group.world.run_for(10s);
  // A leaves the role, or B would simply follow it.
  group.zookeeper().cut_off(kA, group.world.now() + 1h);
  group.world.run_for(5s);
  group.network.heal();
  group.world.run_for(5s);

  group.excuse_damage(kB);
  group.zookeeper().put_back(snapshot);
  group.zookeeper().heal();
  for (const bool restart : {false, true}) {
    if (restart) group.crash(kB);
    group.start(kB);
    group.world.run_for(1min);
    EXPECT_EQ(group.zookeeper().record(), snapshot.record);
    EXPECT_THAT(group.status(kB)->reason, HasSubstr("ZooKeeper has lost a write"));
  }

  // B first, since only A's answers keep it from going live.
  for (const std::size_t member : {kB, kA}) group.crash(member);
  group.force(kA);
  start_pair(group);
}

TEST(SimulatedStory, AStaleMemberBelievesItsPeerOverARecordThatWasPutBack) {
  Story group(12, {});
  start_pair(group);
  expect_b_to_wait_after_the_record_is_put_back(group);
  // Again, now that the history holds a force.
  expect_b_to_wait_after_the_record_is_put_back(group);
}

TEST(SimulatedStory, AClaimOnADeletedRecordDoesNotMatchTheOneThatReplacesIt) {
  Story group(18, {.failback = false});
  start_pair(group);
  group.crash(kB);
  group.world.run_for(1s);
  group.start(kB);
  group.run_until_whole();
  const QuorumView seen = group.zookeeper().view();

  // B reads the record to take over, but its disk holds up the `pending` that it must store before it claims.
  group.disk(kB).stalled_until = group.world.now() + 20s;
  group.crash(kA);
  group.world.run_for(1s);
  group.zookeeper().wipe();
  group.force(kA);
  group.start(kA);
  run_until_serving(group, kA, 10s);
  ASSERT_EQ(group.zookeeper().view().znode_version, seen.znode_version);
  const Version forced = group.zookeeper().record()->activation.version;

  group.world.run_for(20s);
  EXPECT_EQ(group.zookeeper().record()->activation.version, forced);
  group.run_until_whole();
}

TEST(SimulatedStory, AMemberThatHasOnlyBegunToFollowStillPreventsASecondFirstStart) {
  for (const auto& [follower, live] : {std::pair{kA, kB}, std::pair{kB, kA}}) {
    Story group(19, {.failback = false});
    start_pair(group);
    group.crash(follower);
    group.world.run_for(3s);
    group.replace_disk(follower);
    group.start(follower);
    const Marks& marks = group.disk(follower).synced.state.marks;
    group.world.run_until("the new member follows", [&] { return marks.in_group; });
    group.crash(follower);
    ASSERT_FALSE(marks.held);

    // Only the follower's directory still shows that there has been a group.
    group.crash(live);
    group.replace_disk(live);
    group.zookeeper().wipe();
    for (const std::size_t member : {kA, kB}) group.start(member);
    group.world.run_for(10s);
    EXPECT_FALSE(group.zookeeper().record());
    EXPECT_THAT(group.status(follower)->reason, HasSubstr("baton quorum force"));
  }
}

TEST(SimulatedStory, AGatewayWhoseReceiverIsFullLeavesMemoryForLocalClients) {
  GroupOptions options;
  options.broker.limits.max_memory = kMiB;
  Story group(20, options);
  Group east(group, {.site = 1, .broker = options.broker});
  group.workload.add_large_messages_through_gateway(group, east);
  for (const std::size_t member : {kA, kB}) {
    east.disk(member).full_until = group.world.now() + 24h;
    east.start(member);
  }
  start_pair(group);
  group.world.run_until("the backlog is far larger than the memory", [&] {
    const auto gateways = group.reachable_broker()->gateways().list();
    return !gateways.empty() && gateways.front().backlog_bytes > 4 * kMiB;
  });

  group.world.run_until("the local consumer has caught up, and half of the memory is free", [&] {
    queues::Queues& queues = group.reachable_broker()->queues();
    return queues.find("files")->depth == 0 && queues.memory().used() < kMiB / 2;
  });

  east.heal();
  group.workload.drain();
  EXPECT_GT(group.ledger.totals().from_other_site, 100U);
}

}  // namespace
}  // namespace baton::sim
