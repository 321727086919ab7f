#include "base/bytes.h"
#include "client/blocking_client.h"
#include "journal/files.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/stored_files.h"
#include "tests/system/pair/story.h"

// What a pair does when a disk loses power, hangs, fails, fills or rots.
namespace baton::test {
namespace {

struct PairOnFaultyDisks : Pair {
  explicit PairOnFaultyDisks(GroupOptions options = {}) : Pair(std::move(options)) {}

  FaultyDisk disk_a{a};
  FaultyDisk disk_b{b};
};

// Whether nothing that is sent from now on is acknowledged for a while.
bool is_held_back(const Member& member) {
  const Producer producer({member.amqp});
  return stays([&] { return producer.acknowledged() == 0; }, kWatchPeriod);
}

TEST(PowerCut, BothLoseWhatWasNotSyncedAndTheBackupStartsFirst) {
  PairOnFaultyDisks pair;
  pair.start();
  Producer producer(pair.amqp_addresses(), {.window = 64, .size = 300, .pause = 0ms});
  std::uint64_t lost = 0;
  for (const std::uint64_t seed : {0, 1, 2}) {
    Member& live = pair.wait_until_in_sync();
    Member& backup = &live == &pair.a ? pair.b : pair.a;
    producer.wait_for_more(300);
    // Writes go on reaching the page cache, so there is something to lose.
    (&live == &pair.a ? pair.disk_b : pair.disk_a).set(disk::Fault::kSyncsHang);
    if (seed != 0) (&live == &pair.a ? pair.disk_a : pair.disk_b).set(disk::Fault::kSyncsHang);
    std::uint64_t acknowledged = 0;
    wait_until("acknowledgements stop", [&] {
      acknowledged = producer.acknowledged();
      return stays([&] { return producer.acknowledged() == acknowledged; }, 50ms);
    });
    live.freeze();
    backup.kill();
    live.kill();
    for (FaultyDisk* faulty : {&pair.disk_a, &pair.disk_b}) {
      lost += faulty->forget_unsynced(seed);
      faulty->set(disk::Fault::kNone);
    }
    backup.start();
    backup.wait_until_serving();
    live.launch();
  }
  EXPECT_GT(lost, 0);
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(PowerCut, AStandaloneBrokerKeepsWhatItAcknowledgedAcrossFlushes) {
  Member member;
  FaultyDisk faulty(member);
  Producer producer({member.amqp}, {.window = 8, .size = 200'000, .pause = 0ms});
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    member.launch();
    producer.wait_for_more(70 + 7 * seed);  // About as much as a write buffer holds.
    member.kill();
    faulty.forget_unsynced(seed);
  }
  member.launch();
  producer.finish();
  EXPECT_TRUE(producer.check(drain({member.amqp})));
  EXPECT_EQ(member.cli({"journal", "verify"}).status, 0);
}

TEST(PowerCut, BodyFilesAreSyncedBeforeTheirRowsAndDeletedAfterTheirRemovals) {
  Member member;
  FaultyDisk faulty(member);
  Producer producer({member.amqp}, {.window = 4, .size = 600'000, .pause = 0ms});
  std::uint64_t lost = 0;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    member.launch();
    producer.wait_for_more(60);  // More than a body file holds.
    faulty.set(disk::Fault::kSyncsHang);
    const std::uint64_t acknowledged = producer.acknowledged();
    ASSERT_TRUE(stays([&] { return producer.acknowledged() <= acknowledged + 4; }, 100ms));
    member.kill();
    lost += faulty.forget_unsynced(seed);
    faulty.set(disk::Fault::kNone);
    ASSERT_EQ(member.cli({"journal", "verify"}).status, 0) << seed;
  }
  EXPECT_GT(lost, 0);
  member.launch();
  producer.finish();
  EXPECT_TRUE(producer.check(drain({member.amqp})));

  wait_until("the body files are gone", [&] {
    return std::ranges::none_of(std::filesystem::directory_iterator(member.data_dir() / "journal"),
                                [](const auto& file) { return file.path().extension() == ".body"; });
  });
  member.kill();
  faulty.forget_unsynced();
  EXPECT_EQ(member.cli({"journal", "verify"}).status, 0);
}

TEST(HungDisk, TheOtherMemberServesWhicheverHangs) {
  PairOnFaultyDisks pair({.failure_timeout = 1500ms});
  pair.start();
  Producer producer(pair.amqp_addresses());
  for (int round = 0; round < 2; ++round) {
    const bool a_is_live = &pair.wait_until_in_sync() == &pair.a;
    // First the live member's disk, then the backup's.
    FaultyDisk& faulty = a_is_live == (round == 0) ? pair.disk_a : pair.disk_b;
    producer.wait_for_more();
    faulty.set(disk::Fault::kSyncsHang);
    producer.wait_for_more(100);
    EXPECT_TRUE((&faulty == &pair.disk_a ? pair.b : pair.a).serving());
    EXPECT_TRUE(eventually([&] { return !(&faulty == &pair.disk_a ? pair.a : pair.b).serving(); }));
    faulty.set(disk::Fault::kNone);
  }
  pair.wait_until_in_sync().kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

void break_each_disk_in_turn(disk::Fault fault, const std::string& cause) {
  PairOnFaultyDisks pair;
  pair.start();
  Producer producer(pair.amqp_addresses());
  const auto break_and_mend = [&](Member& member, FaultyDisk& faulty, Member& other) {
    producer.wait_for_more();
    faulty.set(fault);
    member.wait_for_reason(cause);
    other.wait_until_serving();
    producer.wait_for_more();
    faulty.set(disk::Fault::kNone);
    member.wait_for("in-sync");
  };
  break_and_mend(pair.a, pair.disk_a, pair.b);  // The live member's,
  ASSERT_EQ(pair.b.cli({"switchover"}).status, 0);
  pair.b.wait_for("in-sync");
  break_and_mend(pair.b, pair.disk_b, pair.a);  // and a backup's.
  pair.a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(FailedSync, EndsTheRoleUntilTheDiskWorksAgain) {
  break_each_disk_in_turn(disk::Fault::kSyncsFail, "Input/output error");
}

TEST(FullDisk, EndsTheRoleUntilThereIsRoom) { break_each_disk_in_turn(disk::Fault::kFull, "No space left"); }

TEST(FullDisk, HoldsProducersBackBeforeAWriteFailsAndServesConsumers) {
  Member member;
  FaultyDisk faulty(member);
  member.start();
  send_all({member.amqp}, "orders", numbered("early", 10));
  faulty.set(disk::Fault::kNearlyFull);
  wait_until("the member notices",
             [&] { return member.log().find("Holding producers back") != std::string::npos; });
  EXPECT_TRUE(is_held_back(member));
  EXPECT_EQ(drain({member.amqp}), numbered("early", 10));
  faulty.set(disk::Fault::kNone);
  send_all({member.amqp}, "orders", {"late"});
}

TEST(RottenDisk, TheMemberThatReadsTheDamageStepsAsideAndIsRebuiltFromItsPeer) {
  Pair pair;
  pair.start();
  Producer producer(pair.amqp_addresses(), {.count = 200, .size = 2000});
  producer.finish();
  EXPECT_EQ(pair.a.stop(), 0);
  flip_bit(largest_file(pair.a.data_dir(), ".sst"), 100'000);
  pair.a.start();
  pair.a.wait_for("in-sync");
  EXPECT_EQ(pair.a.cli({"journal", "verify"}).status, 3);

  // It goes live, and finds the damage when a consumer gets that far.
  (void)pair.b.cli({"switchover"});
  const Process consumer({.arguments = {built_program("baton"), "queue", "browse", "orders", "--limit", "200",
                                        "--config", pair.a.config_file()}});
  pair.a.wait_for_reason("is damaged");
  pair.b.wait_until_serving();
  EXPECT_TRUE(producer.check(browse({pair.b.amqp})));

  EXPECT_EQ(pair.a.stop(), 0);
  EXPECT_EQ(pair.a.cli({"journal", "rejoin", "--yes"}).status, 0);
  pair.a.start();
  pair.a.wait_for("in-sync");
  pair.b.kill();
  EXPECT_TRUE(producer.check(browse({pair.a.amqp})));
}

TEST(Churn, DiskUseLevelsOffOnBothThoughAnOldMessageIsNeverAcknowledged) {
  Pair pair;
  for (Member* member : pair.members()) member->set("journal.log_retention", "16KiB");
  pair.start();
  send_all({pair.a.amqp}, "orders", {"old"});
  client::BlockingClient holder({.urls = urls_of({pair.a.amqp})}, kPatience);
  ASSERT_EQ(holder.fetch("orders", 1, kPatience).size(), 1);

  const std::vector<std::string> bodies(40, std::string(256 * kKiB, 'x'));
  const auto churn_200_mib = [&] {
    for (int round = 0; round < 20; ++round) {
      send_all({pair.a.amqp}, "orders", bodies);
      ASSERT_EQ(drain({pair.a.amqp}).size(), bodies.size());
      ASSERT_TRUE(holder.fetch("orders", 1, 0ms).empty());  // Keeps its connection alive.
    }
  };
  const auto levels_off = [](const Member& member) {
    return eventually([&] { return journal::bytes_under(member.data_dir() / "journal") < 128 * kMiB; });
  };
  churn_200_mib();
  EXPECT_TRUE(levels_off(pair.a));
  EXPECT_TRUE(levels_off(pair.b));

  // Nor does a backup that is down make the live member keep more.
  pair.b.kill();
  churn_200_mib();
  EXPECT_TRUE(levels_off(pair.a));
  pair.b.start();
  pair.b.wait_for("in-sync");
  pair.a.kill();
  EXPECT_THAT(drain({pair.b.amqp}), testing::ElementsAre("old"));
}

TEST(StuckConsumer, DoesNotHoldUpASwitchoverOrAStop) {
  Pair pair;
  pair.start();
  Producer producer(pair.amqp_addresses(), {.count = 40, .size = 500'000});
  producer.finish();
  for (Member* live : {&pair.a, &pair.b}) {
    Proxy line(live->amqp);
    const Tripwire first_message(
        line, Way::kFromTarget, [](std::string_view piece) { return piece.size() > 10'000; },
        Way::kFromTarget);
    const Process consumer({.arguments = {built_program("baton"), "receive", "orders", "--count", "40",
                                          "--url", line.address().text()}});
    first_message.wait();
    EXPECT_EQ(live == &pair.a ? live->cli({"switchover"}).status : live->stop(), 0);
    (live == &pair.a ? pair.b : pair.a).wait_until_serving();
    if (live == &pair.a) live->wait_for("in-sync");
  }
  EXPECT_TRUE(producer.check(drain({pair.a.amqp})));
}

}  // namespace
}  // namespace baton::test
