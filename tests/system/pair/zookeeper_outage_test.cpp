#include <nlohmann/json.hpp>

#include "tests/support/ports.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

constexpr Duration kOutageSession = 1500ms;

// Whether acknowledgements keep coming for `period`, on the connection that the producer has.
bool serves_throughout(Producer& producer, Duration period) {
  const std::uint64_t lost = producer.connections_lost();
  return stays(
      [&] {
        producer.wait_for_more(1);
        return producer.connections_lost() == lost;
      },
      period);
}

void wait_for_holder(const Group& group, const Member& member, const std::string& other_than_lock = "") {
  wait_until(member.name + " holds the lock", [&] {
    const QuorumView view = quorum_view(group);
    return view.holder && view.holder->name == member.name && view.record->lock != other_than_lock;
  });
}

TEST(ZooKeeperOutage, AnInSyncPairServesThroughShortAndLongOnes) {
  // After this long without ZooKeeper, a live member would hand over to a backup that has it back.
  BusyPair pair({.session_timeout = kOutageSession, .failure_timeout = 30s});
  const std::uint64_t sequence = pair.a.status().sequence;

  for (const Duration outage : {Duration{1s}, 3 * kOutageSession}) {
    pair.zookeeper().stop();
    EXPECT_TRUE(serves_throughout(pair.producer, outage));
    pair.zookeeper().start();
    wait_for_holder(pair, pair.a);
  }
  pair.zookeeper().freeze();
  EXPECT_TRUE(serves_throughout(pair.producer, 2 * kOutageSession));
  pair.zookeeper().thaw();
  wait_for_holder(pair, pair.a);
  EXPECT_EQ(pair.producer.connections_lost(), 0);
  EXPECT_EQ(pair.a.status().sequence, sequence);

  pair.a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(ZooKeeperOutage, AnIsolatedMemberAcknowledgesNothingThatItsSuccessorLacks) {
  Pair pair({.proxied = true, .session_timeout = 3s, .failure_timeout = 2s});
  pair.start();
  Producer stranded({pair.a.amqp});
  stranded.wait_for_more();

  pair.zookeeper_proxy(pair.a).stall();
  pair.stall_links();
  pair.b.wait_until_serving();
  wait_until("a has closed its clients", [&] { return !accepts_connections(pair.a.amqp); });
  stranded.stop();
  EXPECT_TRUE(stranded.check(browse({pair.b.amqp})));

  pair.zookeeper_proxy(pair.a).heal();
  pair.heal_links();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
}

TEST(ZooKeeperOutage, AnExpiredLockIsTakenAgainWithoutAnAdvance) {
  BusyPair pair({.proxied = true, .session_timeout = kOutageSession, .failure_timeout = 30s});
  const Record before = *quorum_view(pair).record;

  // With the backup cut off too, there is nobody to hand over to.
  for (const Member* member : pair.members()) pair.zookeeper_proxy(*member).cut();
  wait_until("the lock has expired", [&] { return !quorum_view(pair).holder; });
  pair.zookeeper_proxy(pair.a).heal();
  wait_for_holder(pair, pair.a, before.lock);
  pair.zookeeper_proxy(pair.b).heal();

  EXPECT_EQ(quorum_view(pair).record->activation, before.activation);
  EXPECT_TRUE(serves_with_nothing_lost(pair));
  EXPECT_EQ(pair.producer.connections_lost(), 0);
}

TEST(ZooKeeperOutage, ALiveMemberThatAloneIsCutOffHandsOver) {
  BusyPair pair({.proxied = true, .session_timeout = kOutageSession, .failure_timeout = 2s});

  pair.zookeeper_proxy(pair.a).cut();
  pair.b.wait_until_serving();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(ZooKeeperOutage, AMemberWithoutABackupStopsServingUntilItEnds) {
  BusyPair pair;
  pair.b.kill();
  pair.producer.wait_for_more();

  pair.zookeeper().stop();
  pair.a.wait_for_reason("ZooKeeper");
  EXPECT_TRUE(stays_waiting(pair.a));
  // Neither a start nor a stop waits for ZooKeeper.
  pair.b.start();
  pair.b.wait_for_reason("ZooKeeper");
  EXPECT_EQ(pair.b.stop(), 0);

  pair.zookeeper().start();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(ZooKeeperOutage, APairThatLosesItsLinkMeanwhileWaitsForTheEnd) {
  BusyPair pair({.proxied = true});
  pair.producer.wait_for_more();

  pair.zookeeper().stop();
  pair.member_proxy(pair.a).disconnect();
  pair.a.wait_for("waiting");
  const std::uint64_t acknowledged = pair.producer.acknowledged();
  EXPECT_TRUE(stays_waiting(pair.b));
  EXPECT_EQ(pair.producer.acknowledged(), acknowledged);

  pair.zookeeper().start();
  pair.wait_until_in_sync();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(ZooKeeperOutage, ANewLeaderDisturbsNoClientAndFailoverStillWorks) {
  BusyPair pair({.zookeeper = std::make_shared<ZooKeeper>(3)});

  pair.zookeeper().stop(pair.zookeeper().leader());
  wait_for_holder(pair, pair.a);
  pair.producer.wait_for_more();
  EXPECT_EQ(pair.producer.connections_lost(), 0);
  pair.a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(WipedZooKeeper, ARunningPairServesOnAndNamesTheCommandThatMendsIt) {
  BusyPair pair({.session_timeout = kOutageSession, .failure_timeout = 30s});

  pair.zookeeper().wipe();
  pair.zookeeper().start();
  pair.a.wait_for_reason("baton quorum force");
  pair.producer.wait_for_more();
  EXPECT_EQ(pair.producer.connections_lost(), 0);
  EXPECT_FALSE(quorum_view(pair).record);

  ASSERT_EQ(pair.b.stop(), 0);
  ASSERT_EQ(pair.a.stop(), 0);
  const Outcome forced = pair.a.cli({"quorum", "force", "--yes"});
  ASSERT_EQ(forced.status, 0) << forced;
  pair.start();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(WipedZooKeeper, AnEmptyPrimaryIsNotServedInPlaceOfTheData) {
  Pair pair;
  pair.start();
  send_all({pair.a.amqp}, "orders", numbered("kept", 10));
  pair.zookeeper().wipe();
  pair.a.kill();
  pair.b.kill();
  std::filesystem::remove_all(pair.a.data_dir());
  pair.zookeeper().start();
  const std::string before = journal_summary(pair.b);

  pair.a.start();
  EXPECT_TRUE(stays_waiting(pair.a));
  pair.b.start();
  const std::string kept_id = pair.b.cli_json({"journal", "age"}).at("journal_id");
  const std::string empty_id = pair.a.cli_json({"journal", "age"}).at("journal_id");
  EXPECT_THAT(pair.a.wait_for_reason(kept_id).reason,
              testing::AllOf(HasSubstr(empty_id), HasSubstr("baton quorum force")));
  pair.b.wait_for_reason("baton quorum force");
  EXPECT_TRUE(stays_waiting(pair.a));
  EXPECT_FALSE(quorum_view(pair).record);
  EXPECT_EQ(journal_summary(pair.b), before);

  ASSERT_EQ(pair.b.stop(), 0);
  const Outcome forced = pair.b.cli({"quorum", "force", "--yes"});
  ASSERT_EQ(forced.status, 0) << forced;
  pair.b.start();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  pair.b.kill();
  EXPECT_EQ(drain({pair.a.amqp}), numbered("kept", 10));
}

}  // namespace
}  // namespace baton::test
