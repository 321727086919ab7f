#include <nlohmann/json.hpp>

#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

// A handover that fell back on a timeout would outlast the test's patience.
constexpr Duration kNoTimeout = 2 * kPatience;

TEST(Handover, SigtermHandsOverAndExitsWithZero) {
  BusyPair pair({.failure_timeout = kNoTimeout});
  pair.producer.wait_for_more();

  EXPECT_EQ(pair.a.stop(), 0);
  EXPECT_TRUE(serves_with_nothing_lost(pair));
  const QuorumView view = quorum_view(pair);
  EXPECT_EQ(view.record->activation.cause, Cause::kShutdown);
  EXPECT_EQ(view.members.size(), 1);
}

TEST(Handover, SwitchoverWorksThroughEitherMemberAndCopiesNothing) {
  Pair pair({.proxied = true, .failure_timeout = kNoTimeout});
  pair.start();
  Producer backlog(pair.amqp_addresses(), {.count = 200, .size = 10'000});
  backlog.finish();
  const auto traffic = [&] { return pair.member_proxy(pair.a).bytes() + pair.member_proxy(pair.b).bytes(); };
  const std::uint64_t before = traffic();

  for (Member* successor : {&pair.b, &pair.a}) {
    const Outcome switched = pair.a.cli({"switchover"});
    ASSERT_EQ(switched.status, 0) << switched;
    EXPECT_TRUE(successor->serving());
    EXPECT_EQ(&pair.wait_until_in_sync(), successor);
    EXPECT_EQ(quorum_view(pair).record->activation.cause, Cause::kSwitchover);
  }
  EXPECT_LT(traffic() - before, 100'000);
  EXPECT_TRUE(backlog.check(drain(pair.amqp_addresses())));
}

TEST(Handover, SwitchoverIsRefusedWithoutABackupInSync) {
  BusyPair pair;
  ASSERT_EQ(pair.b.stop(), 0);
  pair.producer.wait_for_more();

  const Outcome refused = pair.a.cli({"switchover"});
  EXPECT_EQ(refused.status, 1) << refused;
  EXPECT_THAT(refused.err, HasSubstr("no backup in sync"));
  EXPECT_TRUE(serves_with_nothing_lost(pair));
  EXPECT_EQ(pair.producer.connections_lost(), 0);
}

TEST(Handover, TheLiveMemberServesAgainIfItsBackupNeverTakesOver) {
  BusyPair pair({.proxied = true, .failure_timeout = 2s});
  const Tripwire claim(pair.zookeeper_proxy(pair.b), Way::kToTarget, carries_record);

  const Outcome failed = pair.a.cli({"switchover"});
  claim.wait();
  EXPECT_EQ(failed.status, 1) << failed;
  pair.producer.wait_for_more();
  // The backup's claim arrives late, and must lose.
  pair.zookeeper_proxy(pair.b).heal();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.a);
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(Failback, ReturnsTheRoleAtOnceButBacksOffForAFlappingPrimary) {
  BusyPair pair({.failback = true});
  const auto flap = [&] {
    pair.a.kill();
    pair.b.wait_until_serving();
    pair.a.launch();
  };

  flap();
  pair.a.wait_until_serving();
  EXPECT_EQ(quorum_view(pair).record->activation.cause, Cause::kFailback);
  pair.wait_until_in_sync();

  flap();
  pair.a.wait_for("in-sync");
  EXPECT_TRUE(stays([&] { return pair.b.serving(); }, 2s));
  pair.a.wait_until_serving();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

TEST(Failback, DoesNotUndoASwitchover) {
  Pair pair({.failback = true});
  pair.start();
  const Outcome switched = pair.b.cli({"switchover"});
  ASSERT_EQ(switched.status, 0) << switched;
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  EXPECT_TRUE(stays([&] { return pair.b.serving(); }, 3s));
}

TEST(Failback, TwoPrimariesAreEquals) {
  Pair pair({.failback = true});
  pair.b.set("ha.role", "primary");
  pair.a.launch();
  pair.b.launch();
  Member& first = pair.wait_until_in_sync();
  Producer producer(pair.amqp_addresses());
  producer.wait_for_more();

  first.kill();
  producer.wait_for_more();
  first.launch();
  Member& second = pair.wait_until_in_sync();
  EXPECT_NE(&second, &first);
  EXPECT_TRUE(stays([&] { return second.serving(); }, 3s));
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

}  // namespace
}  // namespace baton::test
