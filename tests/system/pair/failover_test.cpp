#include <future>
#include <nlohmann/json.hpp>

#include "client/blocking_client.h"
#include "tests/support/ports.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

TEST(Failover, FollowsAKillWithoutWaitingForTheSessionOrATimeout) {
  // Both outlast the test's patience.
  Pair pair({.session_timeout = 2 * kPatience, .failure_timeout = 2 * kPatience});
  pair.start();
  EXPECT_FALSE(accepts_connections(pair.b.amqp));
  Producer producer(pair.amqp_addresses());
  producer.wait_for_more();

  pair.a.kill();
  producer.wait_for_more();
  EXPECT_EQ(quorum_view(pair).record->activation.cause, Cause::kFailover);
  pair.a.start();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  pair.b.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(Failover, ABackupThatJoinedUnderFullLoadHasEverythingOnce) {
  Pair pair;
  pair.start();
  pair.b.kill();
  std::filesystem::remove_all(pair.b.data_dir());
  Producer producer(pair.amqp_addresses(), {.window = 500, .pause = 0ms, .resend = false});
  producer.wait_for_more(5000);

  pair.b.launch();
  pair.b.wait_for("in-sync");
  pair.a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(Failover, AThawedMemberAcknowledgesNothingClosesItsClientsAndFollows) {
  Pair pair({.failure_timeout = 2s});
  pair.start();
  Producer producer(pair.amqp_addresses(), {.count = 50});
  producer.finish();
  Proxy to_a(pair.a.amqp);
  client::BlockingClient client({.urls = urls_of({to_a.address()}), .reconnect = false}, kPatience);
  ASSERT_TRUE(client.send("other", {.body = "before"}).accepted());

  pair.a.freeze();
  pair.b.wait_until_serving();
  send_all({pair.b.amqp}, "other", {"on b"});
  const std::uint64_t carried = to_a.bytes(Way::kToTarget);
  auto late = std::async(std::launch::async, [&] { return client.send("other", {.body = "too late"}); });
  wait_until("the message waits at a's socket", [&] { return to_a.bytes(Way::kToTarget) > carried; });
  pair.a.thaw();

  EXPECT_EQ(late.get().outcome, client::Outcome::kInDoubt);
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  EXPECT_TRUE(eventually([&] { return to_a.connections_open() == 0; }));
  EXPECT_FALSE(accepts_connections(pair.a.amqp));

  pair.b.kill();
  EXPECT_THAT(drain({pair.a.amqp}, "other"), testing::ElementsAre("before", "on b"));
  EXPECT_TRUE(producer.check(drain({pair.a.amqp})));
}

TEST(Failover, CutsOnlyTheUnacknowledgedTail) {
  Pair pair({.proxied = true, .failure_timeout = kPatience});
  pair.start();
  send_all({pair.a.amqp}, "orders", {"first", "second"});
  const std::uint64_t replicated = last_index(pair.a);

  pair.member_proxy(pair.a).stall();
  Producer unlucky({pair.a.amqp}, {.count = 10, .resend = false});
  wait_until("a has a tail", [&] { return last_index(pair.a) > replicated; });
  pair.a.kill();
  unlucky.stop();
  ASSERT_EQ(unlucky.acknowledged(), 0);
  ASSERT_GT(last_index(pair.a), replicated);
  drop_and_heal(pair.member_proxy(pair.a));
  send_all({pair.b.amqp}, "orders", {"third"});

  pair.a.launch();
  pair.a.wait_for("in-sync");
  pair.b.kill();
  send_all({pair.a.amqp}, "orders", {"fourth"});
  const std::vector<std::string> acknowledged{"first", "second", "third", "fourth"};
  EXPECT_EQ(browse({pair.a.amqp}), acknowledged);
  EXPECT_FALSE(std::filesystem::is_empty(pair.a.data_dir() / "saved"));

  pair.b.launch();
  pair.wait_until_in_sync();
  EXPECT_TRUE(eventually([&] { return last_index(pair.a) == last_index(pair.b); }));
  EXPECT_EQ(pair.a.cli_json({"journal", "history"}), pair.b.cli_json({"journal", "history"}));
  pair.a.kill();
  EXPECT_EQ(browse({pair.b.amqp}), acknowledged);
}

TEST(Failover, AOneWayCutEndsWithOneLiveMember) {
  BusyPair pair({.proxied = true, .failure_timeout = 2s});
  for (const Way way : {Way::kToTarget, Way::kFromTarget}) {
    Proxy& link = pair.member_proxy(pair.wait_until_in_sync());
    link.stall(way);
    pair.producer.wait_for_more();
    EXPECT_NE(pair.a.serving(), pair.b.serving());
    link.heal();
  }
  pair.wait_until_in_sync().kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair));
}

}  // namespace
}  // namespace baton::test
