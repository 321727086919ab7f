// A member that lacks acknowledged messages never goes live, and needs no operator to catch up.

#include <nlohmann/json.hpp>

#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

TEST(StaleMember, WaitsForTheOneThatServedLastAndThenTakesTheRoleBack) {
  Pair pair({.failback = true});
  pair.b.set("name", "bravo");
  pair.start();
  Producer producer(pair.amqp_addresses());
  producer.wait_for_more();
  ASSERT_EQ(pair.a.stop(), 0);
  producer.wait_for_more();
  ASSERT_EQ(pair.b.stop(), 0);
  const std::string before = journal_summary(pair.a);

  pair.a.start();
  pair.a.wait_for_reason("bravo");
  EXPECT_TRUE(stays_waiting(pair.a));
  EXPECT_EQ(journal_summary(pair.a), before);

  pair.b.start();
  pair.a.wait_until_serving();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.a);
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(StaleMember, StaysOutAfterACutLinkThoughTheLockIsFree) {
  BusyPair pair({.proxied = true});

  // Both notice the cut at once. This decides their race.
  pair.zookeeper_proxy(pair.b).stall();
  pair.cut_links();
  pair.producer.wait_for_more();
  ASSERT_EQ(pair.a.stop(), 0);
  const QuorumView left = quorum_view(pair);
  ASSERT_FALSE(left.holder);
  pair.zookeeper_proxy(pair.b).heal();
  pair.heal_links();

  pair.b.wait_for_reason("stale");
  EXPECT_TRUE(stays_waiting(pair.b));
  pair.b.kill();
  pair.b.start();
  pair.b.wait_for_reason("stale");
  EXPECT_EQ(quorum_view(pair).record, left.record);
  EXPECT_EQ(pair.b.cli_json({"journal", "age"}).at("verdict"), "stale");

  pair.a.start();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(StaleMember, GivesUpAClaimThatWasOvertakenAndGetsInSyncWithoutARestart) {
  BusyPair pair({.proxied = true});

  pair.zookeeper_proxy(pair.a).stall();
  const Tripwire claim(pair.zookeeper_proxy(pair.b), Way::kToTarget, carries_record);
  pair.cut_links();
  claim.wait();
  pair.zookeeper_proxy(pair.a).heal();
  pair.producer.wait_for_more();
  pair.a.kill();
  pair.zookeeper_proxy(pair.b).heal();
  pair.heal_links();
  pair.b.wait_for_reason("stale");
  EXPECT_EQ(quorum_view(pair).record->activation.member_name, "a");

  pair.a.start();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.a);
  pair.a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(StaleMember, StaysOutAfterAStalledLink) {
  BusyPair pair({.proxied = true, .failure_timeout = 3s});
  pair.producer.wait_for_more();

  pair.stall_links();
  pair.producer.wait_for_more();
  EXPECT_EQ(pair.producer.connections_lost(), 0) << "the live member gives up first, so clients stay";
  pair.a.kill();
  pair.b.wait_for_reason("stale");
  EXPECT_TRUE(stays_waiting(pair.b));

  drop_and_heal(pair.member_proxy(pair.a));
  drop_and_heal(pair.member_proxy(pair.b));
  pair.a.start();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.a);
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

}  // namespace
}  // namespace baton::test
