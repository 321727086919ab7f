#include <gmock/gmock.h>

#include "tests/sim/story.h"

namespace baton::sim {
namespace {

using SiteCommand = message::SiteRequest::Kind;

// A pair that serves, and a pair that is its standby site.
struct TwoSites {
  explicit TwoSites(std::uint64_t seed, bool disasters = false, std::uint64_t retained_entries = 1000)
      : east(seed, {.retained_entries = retained_entries}), west(east, {.site = 1}) {
    east.ledger.expects_disasters = disasters;
    east.add_standby(west);
  }

  static void start(Group& site) {
    for (const std::size_t member : {kA, kB}) site.start(member);
  }
  static void crash(Group& site) {
    for (const std::size_t member : {kA, kB}) site.crash(member);
  }

  void start() {
    start(east);
    start(west);
    run_until_serving_at(east);
  }

  void run_until_serving_at(Group& site) {
    site.run_until_whole();
    // A switchover is refused until the standby's first acknowledgement has told the source its lag.
    east.world.run_until("the other site stands by", [&] {
      return site.other_site()->stands_by() && site.serving() && site.site_status(*site.serving())->lag;
    });
  }

  void cut(Duration duration) {
    for (const std::size_t here : {kA, kB}) {
      for (const std::size_t there : {kA, kB}) {
        east.network.cut(east.host(here), west.host(there), east.world.now() + duration);
        east.network.cut(west.host(there), east.host(here), east.world.now() + duration);
      }
    }
  }

  message::SiteReply run(Group& site, std::size_t member, const message::SiteRequest& request) {
    const auto reply = site.site_command(member, request);
    east.world.run_until("the command has ended", [&] { return reply->has_value(); });
    return **reply;
  }

  // Stops a switchover just after east has stepped down, with west unaware of that.
  void strand_a_switchover() {
    east.site_command(kA, {SiteCommand::kSwitchover});
    east.world.run_until("east has stepped down", [&] { return !east.zookeeper().record()->serving(); });
    crash(west);
    east.world.run_for(3s);
  }

  Story east;
  Group west;
};

TEST(StandbySite, ASwitchoverWorksFromEveryMemberOfEitherSite) {
  TwoSites sites(1);
  sites.start();
  Group* serving = &sites.east;
  for (const std::size_t member : {kA, kB}) {
    for (const bool at_source : {true, false}) {
      EXPECT_EQ(
          sites.run(at_source ? *serving : *serving->other_site(), member, {SiteCommand::kSwitchover}).error,
          "");
      serving = serving->other_site();
      sites.run_until_serving_at(*serving);
    }
  }
  EXPECT_EQ(sites.east.site_status(kA)->epoch, (Epoch{5, "east"}));
  sites.east.workload.drain();
}

// The victims are a bit for each member: east's two, then west's. The steps count from the command, or from
// when east stops taking work. Returns whether the command had ended by then.
bool crash_during_a_switchover(bool from_drain, std::size_t steps, unsigned victims) {
  TwoSites sites(steps);
  sites.start();
  const auto reply = sites.east.site_command(kA, {SiteCommand::kSwitchover});
  if (from_drain) sites.east.world.run_until("east has stopped", [&] { return !sites.east.serving(); });
  sites.east.world.run_steps(steps);
  const bool finished = reply->has_value();
  const auto for_each_victim = [&](void (Group::*act)(std::size_t)) {
    for (std::size_t bit = 0; bit < 4; ++bit)
      if ((victims >> bit & 1U) != 0) ((bit < 2 ? sites.east : sites.west).*act)(bit % 2);
  };
  for_each_victim(&Group::crash);
  sites.east.world.run_for(500ms);
  for_each_victim(&Group::start);
  sites.east.world.run_until("one site serves, and the other stands by", [&] {
    return (sites.east.whole() && sites.west.stands_by()) || (sites.west.whole() && sites.east.stands_by());
  });
  return finished;
}

TEST(StandbySite, ACrashAtAnyStepOfASwitchoverNeedsNoOperator) {
  bool finished = false;
  for (std::size_t steps = 0; !finished; ++steps) {
    for (const unsigned victims : {0b0001U, 0b0011U, 0b0100U, 0b1100U, 0b1111U}) {
      SCOPED_TRACE(fmt::format("{} steps, victims {:04b}", steps, victims));
      if (steps < 30) crash_during_a_switchover(false, steps, victims);
      finished = crash_during_a_switchover(true, steps, victims);
    }
  }
}

TEST(StandbySite, AnUndoneSwitchoverCannotBeFinishedLater) {
  TwoSites sites(2);
  sites.start();
  sites.strand_a_switchover();
  EXPECT_THAT(sites.east.status(kB)->reason,
              testing::HasSubstr("To undo the switchover instead, run `baton site promote` here"));
  const message::SiteRequest undo{.kind = SiteCommand::kPromote, .lossless = true};
  EXPECT_THAT(sites.run(sites.east, kB, undo).error, testing::HasSubstr("no longer certain"));

  // West's promotion is on its way to ZooKeeper, and so is not seen, when east asks for the refusal.
  sites.west.disk(kA).stalled_until = sites.east.world.now() + 900ms;
  sites.west.start(kA);
  sites.east.world.run_for(200ms);
  EXPECT_EQ(sites.run(sites.east, kB, undo).error, "");
  sites.west.start(kB);
  sites.run_until_serving_at(sites.east);
  EXPECT_EQ(sites.run(sites.east, kA, {SiteCommand::kSwitchover}).error, "");
}

TEST(StandbySite, AnUndoWithoutTheOtherSiteWinsOverTheSwitchover) {
  TwoSites sites(3, true);
  sites.start();
  sites.strand_a_switchover();
  EXPECT_THAT(sites.run(sites.east, kA, {SiteCommand::kPreview}).note,
              testing::HasSubstr("so it may be serving"));
  EXPECT_EQ(sites.run(sites.east, kA, {SiteCommand::kPromote}).error, "");
  EXPECT_EQ(sites.east.site_status(kA)->epoch, (Epoch{3, "east"}));
  TwoSites::start(sites.west);
  sites.run_until_serving_at(sites.east);
}

TEST(StandbySite, ASiteThatWasCutOffStepsDownOnceItMeetsTheHigherEpoch) {
  TwoSites sites(4, true);
  sites.start();
  EXPECT_THAT(sites.run(sites.west, kA, {SiteCommand::kPromote}).error,
              testing::HasSubstr("`baton site switchover`"));
  sites.cut(20s);
  sites.east.world.run_for(5s);
  EXPECT_THAT(sites.run(sites.east, kA, {SiteCommand::kSwitchover}).error, testing::HasSubstr("is away"));
  EXPECT_GE(sites.east.site_status(kB)->lag, 4s);
  EXPECT_GE(sites.west.site_status(kB)->lag, 4s);
  EXPECT_EQ(sites.run(sites.west, kB, {SiteCommand::kPromote}).error, "");
  EXPECT_TRUE(sites.east.serving() && sites.west.serving());

  sites.east.world.run_for(20s);
  EXPECT_FALSE(sites.east.serving());
  EXPECT_THAT(sites.east.status(kB)->reason, testing::HasSubstr("`baton site follow`"));
  EXPECT_THAT(sites.run(sites.west, kA, {SiteCommand::kFollow}).error,
              testing::HasSubstr("is the serving one"));
  EXPECT_EQ(sites.run(sites.east, kB, {SiteCommand::kFollow}).error, "");
  sites.run_until_serving_at(sites.west);
  EXPECT_EQ(sites.run(sites.east, kA, {SiteCommand::kSwitchover}).error, "");
  sites.run_until_serving_at(sites.east);
}

TEST(StandbySite, ASiteThatReturnsAsksBeforeItServes) {
  TwoSites sites(5, true);
  sites.start();
  TwoSites::crash(sites.east);
  EXPECT_EQ(sites.run(sites.west, kA, {SiteCommand::kPromote}).error, "");
  TwoSites::start(sites.east);
  sites.east.world.run_until("east serves, or is deposed", [&] {
    return sites.east.serving() || !sites.east.zookeeper().record()->serving();
  });
  EXPECT_FALSE(sites.east.serving());
}

TEST(StandbySite, ThePromotionTakesTheFurthestJournal) {
  TwoSites sites(6);
  sites.start();
  sites.west.crash(kA);
  sites.east.world.run_for(5s);
  sites.east.ledger.expects_disasters = true;
  TwoSites::crash(sites.east);
  sites.west.start(kA);
  sites.east.world.run_for(1s);
  EXPECT_EQ(sites.run(sites.west, kA, {SiteCommand::kPromote}).error, "");
  EXPECT_EQ(sites.west.serving(), kB);
}

TEST(StandbySite, APromotionDuringCatchUpCutsWhatIsNotWhole) {
  std::size_t cuts = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    TwoSites sites(seed, true);
    sites.start();
    TwoSites::crash(sites.west);
    sites.east.world.run_for(20s);
    sites.west.start(kA);
    const JournalState& standby = sites.west.disk(kA).synced.state;
    const LogIndex whole = standby.last;
    sites.east.world.run_until("it has begun to catch up", [&] { return standby.last > whole; });
    TwoSites::crash(sites.east);
    sites.east.world.run_for(1s);
    if (!standby.lacks_messages()) continue;
    ++cuts;
    EXPECT_EQ(sites.run(sites.west, kA, {SiteCommand::kPromote}).error, "");
    EXPECT_EQ(standby.history.back().first_index, whole + 1);
  }
  EXPECT_GT(cuts, 0U);
}

TEST(StandbySite, ACheckpointResumesAfterABreak) {
  TwoSites sites(7, false, 5);
  TwoSites::start(sites.east);
  sites.east.world.run_for(10s);
  sites.west.start(kA);
  const auto staged = [&] {
    return sites.west.status(kA)->partner.value_or(PartnerStatus{}).checkpoint_done_bytes;
  };
  sites.east.world.run_until("half of the checkpoint has come", [&] { return staged() >= 16; });
  sites.east.network.cut(sites.east.host(kA), sites.west.host(kA), sites.east.world.now() + 5s);
  sites.east.world.run_for(4s);
  sites.east.world.run_until("the transfer goes on", [&] {
    return sites.west.status(kA)->partner.value_or(PartnerStatus{}).checkpoint_total_bytes > 0;
  });
  EXPECT_GE(staged(), 16U);
  sites.west.start(kB);
  sites.run_until_serving_at(sites.east);
}

TEST(StandbySite, AStandbyThatStallsHoldsNothingUp) {
  TwoSites sites(8);
  sites.start();
  const auto record = sites.east.zookeeper().record();
  for (const std::size_t member : {kA, kB})
    sites.west.disk(member).stalled_until = sites.east.world.now() + 30s;
  sites.east.world.run_for(5s);
  sites.east.run_until_whole();
  EXPECT_THAT(sites.run(sites.east, kA, {SiteCommand::kSwitchover}).error,
              testing::HasSubstr("site west is behind"));
  sites.run_until_serving_at(sites.east);
  EXPECT_EQ(sites.east.zookeeper().record(), record);
}

TEST(StandbySite, ASiteThatCannotWriteItsRecordGetsNoSwitchover) {
  TwoSites sites(9);
  sites.start();
  const auto record = sites.east.zookeeper().record();
  for (const std::size_t member : {kA, kB})
    sites.west.zookeeper().deny_writes(member, sites.east.world.now() + 1h);
  const message::SiteReply reply = sites.run(sites.west, kB, {SiteCommand::kSwitchover});
  EXPECT_THAT(reply.error, testing::HasSubstr("could not be promoted: writes are denied"));
  EXPECT_FALSE(reply.changed);
  EXPECT_EQ(sites.east.zookeeper().record(), record);
}

TEST(StandbySite, AStandbyFollowsThoughItsZooKeeperIsSlowerThanTheOtherSite) {
  TwoSites sites(11);
  sites.west.zookeeper().set_latency(80ms);
  EXPECT_NO_THROW(sites.start());
}

TEST(StandbySite, AStandbyRemembersAnEpochThatItsLogHasNotReached) {
  TwoSites sites(12, true, 100'000);
  sites.start();
  sites.east.world.run_for(20s);
  for (Group* next : {&sites.west, static_cast<Group*>(&sites.east)}) {
    EXPECT_EQ(sites.run(sites.east, kA, {SiteCommand::kSwitchover}).error, "");
    sites.run_until_serving_at(*next);
  }
  TwoSites::crash(sites.west);
  sites.west.zookeeper().wipe();
  sites.west.replace_disk(kA);
  sites.west.start(kA);
  const JournalState& standby = sites.west.disk(kA).synced.state;
  sites.east.world.run_until("it has its first entries", [&] { return !standby.empty(); });
  TwoSites::crash(sites.east);
  sites.east.world.run_for(1s);
  ASSERT_EQ(standby.epoch().number, 1U);
  EXPECT_EQ(sites.west.zookeeper().record()->met_epoch, (Epoch{3, "east"}));
}

TEST(StandbySite, ASiteThatWasWipedAfterADrillGetsASwitchover) {
  TwoSites sites(13, true);
  sites.start();
  sites.cut(20s);
  sites.east.world.run_for(3s);
  EXPECT_EQ(sites.run(sites.west, kA, {SiteCommand::kPromote}).error, "");
  TwoSites::crash(sites.west);
  for (const std::size_t member : {kA, kB}) sites.west.replace_disk(member);
  sites.east.world.run_for(20s);
  TwoSites::start(sites.west);
  EXPECT_EQ(sites.run(sites.west, kA, {SiteCommand::kFollow}).error, "");
  sites.run_until_serving_at(sites.east);
  EXPECT_EQ(sites.run(sites.west, kA, {SiteCommand::kSwitchover}).error, "");
}

TEST(StandbySite, AStandbyWhoseRecordIsLostStaysOne) {
  TwoSites sites(10);
  sites.start();
  EXPECT_EQ(sites.run(sites.east, kA, {SiteCommand::kSwitchover}).error, "");
  sites.run_until_serving_at(sites.west);
  sites.east.zookeeper().wipe();
  sites.east.world.run_for(10s);
  sites.run_until_serving_at(sites.west);
  EXPECT_EQ(sites.east.zookeeper().record().value().role, SiteRole::kStandby);
}

}  // namespace
}  // namespace baton::sim
