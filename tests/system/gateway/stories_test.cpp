#include <set>

#include "tests/support/http.h"
#include "tests/support/ports.h"
#include "tests/support/workload.h"
#include "tests/system/gateway/sites.h"

namespace baton::test {
namespace {

using nlohmann::json;

std::set<json> receivers_of(const json& status) {
  std::set<json> members;
  for (const json& each : status.at("dispatchers")) members.insert(each.at("receiver_member_id"));
  return members;
}

std::uint64_t received_by(const Member& member, const std::string& field = "received") {
  return member.get("/api/gateway-receiver").value(field, std::uint64_t{0});
}

// Leaves batches in doubt: applied by `to`, with their acknowledgements held in `line`.
void send_without_acknowledgements(KeyedStream& stream, const Member& from, Proxy& line, const Member& to) {
  const std::uint64_t before = received_by(to);
  line.stall(Way::kFromTarget);
  stream.send(from, 1500);
  wait_until("batches are applied", [&] { return received_by(to) > before; });
  // This commits after them.
  ASSERT_TRUE(client_of(to).send("local", {.body = "x"}).accepted());
}

TEST(GatewayStory, DispatchersBehindALoadBalancerMoveTogetherWhenThePinnedReceiverDies) {
  Pair east;
  east.start();
  const Site stranger("stranger");
  const Site other("other");
  const Site west("west");
  Proxy line(east.a.gateway);
  const LoadBalancer balancer({stranger.gateway, line.address(), other.gateway, east.b.gateway});

  create_gateway(west, balancer.address, {"--batch-size", "20", "--timeout", "1min"});
  const std::string first = east.a.status().member_id;
  wait_until("the pair is pinned", [&] {
    if (await_gateway(west, all_connected).at("pinned_member_id") == first) return true;
    gateway(west, "repin");
    return false;
  });
  KeyedStream stream;
  stream.send(west, 1000);
  const json before = await_gateway(west, drained);
  EXPECT_THAT(receivers_of(before), testing::ElementsAre(first));
  ASSERT_EQ(before.at("dispatchers").size(), 5U);
  for (const json& each : before.at("dispatchers")) EXPECT_GT(each.at("sent"), 0);

  send_without_acknowledgements(stream, west, line, east.a);
  east.a.kill();
  line.cut();
  stream.send(west, 500);

  const json after = await_gateway(west, drained);
  const std::string second = east.b.status().member_id;
  EXPECT_EQ(after.at("pinned_member_id"), second);
  EXPECT_THAT(receivers_of(after), testing::ElementsAre(second));
  EXPECT_GT(received_by(east.b, "repeats_dropped"), 0U);
  EXPECT_TRUE(stream.check(drain({east.b.amqp})));
  EXPECT_EQ(received_by(stranger) + received_by(other), 0U);
}

TEST(GatewayStory, WithoutPinningTheDispatchersScatter) {
  const Site one("one");
  const Site two("two");
  const Site three("three");
  const Site west("west");
  const LoadBalancer balancer({one.gateway, two.gateway, three.gateway});
  create_gateway(west, balancer.address, {"--receivers-sharing-ip-and-port", "false"});
  KeyedStream stream;
  stream.send(west, 400);
  const json status = await_gateway(west, drained);
  EXPECT_EQ(receivers_of(status).size(), 3U);
  EXPECT_TRUE(status.at("pinned_member_id").is_null());

  std::vector<std::string> all;
  for (const Site* site : {&one, &two, &three}) {
    const auto share = drain({site->amqp});
    EXPECT_FALSE(share.empty());
    all.insert(all.end(), share.begin(), share.end());
  }
  EXPECT_TRUE(stream.check(all));
}

TEST(GatewayStory, ASenderFailsOverWithItsBacklogAndItsPin) {
  Pair west;
  west.start();
  const Site east("east");
  const Site stranger("stranger");
  Proxy line(east.gateway);
  create_gateway(west.b, line.address(), {"--batch-size", "20", "--timeout", "1min"});
  KeyedStream stream;
  stream.send(west.a, 200);
  await_gateway(west.a, drained);
  send_without_acknowledgements(stream, west.a, line, east);

  west.a.kill();
  line.retarget(stranger.gateway);
  line.disconnect();
  line.heal();
  west.b.wait_until_serving();
  stream.send(west.b, 200);
  const json lost =
      await_gateway(west.b, [](const json& status) { return !status["dispatchers"][0]["met"].empty(); });
  EXPECT_EQ(lost["dispatchers"][0]["met"][0]["member_id"], stranger.status().member_id);
  EXPECT_THAT(lost["reason"].get<std::string>(), testing::HasSubstr("baton gateway repin link"));

  line.retarget(east.gateway);
  await_gateway(west.b, drained);
  EXPECT_GT(received_by(east, "repeats_dropped"), 0U);
  EXPECT_TRUE(stream.check(drain({east.amqp})));
  EXPECT_EQ(received_by(stranger), 0U);
}

TEST(GatewayStory, PauseAndResumeLoopAtFullLoadAlsoIntoABlackHole) {
  const Site west("west");
  const Site east("east");
  Proxy line(east.gateway);
  create_gateway(west, line.address(), {"--timeout", "1min"});
  Producer producer({west.amqp}, {.window = 50, .pause = 0ms});
  // A command that waited for the other site would not return at all: the line stays stalled.
  const auto toggle = [&] {
    for (const char* verb : {"pause", "resume"}) {
      const auto answer = http(west.admin, {.method = "POST",
                                            .target = std::string("/api/gateways/link/") + verb,
                                            .headers = {{"Content-Type", "application/json"}},
                                            .body = "{}"});
      ASSERT_EQ(answer.status, 200) << answer.body;
      EXPECT_EQ(json::parse(answer.body).at("state") == "paused", verb[0] == 'p');
      producer.wait_for_more();
    }
  };
  for (int round = 0; round < 15; ++round) toggle();
  await_gateway(west, [](const json& status) { return status.at("sent") > 0; });

  line.stall();
  toggle();
  json last = west.get("/api/gateways/link");
  for (int round = 0; round < 15; ++round) {
    toggle();
    const json now = west.get("/api/gateways/link");
    EXPECT_GT(now.at("backlog"), last.at("backlog"));
    EXPECT_GT(now.at("oldest_age_seconds"), last.at("oldest_age_seconds"));
    last = now;
  }
  producer.finish();
  line.heal();
  await_gateway(west, drained);
  const auto copied = drain({east.amqp});
  EXPECT_EQ(copied.size(), producer.acknowledged());
  EXPECT_TRUE(producer.check(copied));
}

TEST(GatewayStory, WhileTheOtherSiteIsDownTheBacklogIsBoundedAndItCatchesUpAfterwards) {
  constexpr std::uint64_t kLimit = std::uint64_t{1} << 20;
  Pair west;
  west.start();
  Site east("east");
  create_gateway(west.a, east.gateway, {"--max-backlog", "1MiB"});
  Producer producer(west.amqp_addresses(), {.window = 50, .size = 1000, .pause = 0ms});
  await_gateway(west.a, [](const json& status) { return status.at("sent") > 500; });
  east.kill();

  const auto expect_held_back = [&](const Member& live) {
    await_gateway(live, [](const json& status) {
      return status.at("state") == "connecting" && status.at("full") == true;
    });
    // Credit that was given before the backlog filled is honoured.
    EXPECT_TRUE(stays([&] { return live.get("/api/gateways/link").at("backlog_bytes") < 2 * kLimit; }, 1s));
    const json status = live.get("/api/gateways/link");
    EXPECT_EQ(status.at("full"), true);
    return status.at("backlog").get<std::uint64_t>();
  };
  const std::uint64_t backlog = expect_held_back(west.a);
  west.a.kill();
  EXPECT_GE(expect_held_back(west.b), backlog);

  east.start();
  producer.wait_for_more(2000);
  producer.finish();
  await_gateway(west.b, drained);
  const auto copied = drain({east.amqp});
  EXPECT_TRUE(producer.check(copied));
  EXPECT_TRUE(copied == drain({west.b.amqp})) << "the sites differ";
}

TEST(GatewayStory, AReceiverThatNeverReadsDoesNotHoldUpASwitchover) {
  Pair west;
  west.start();
  const Site east("east");
  Proxy line(east.gateway);
  create_gateway(west.a, line.address(), {"--timeout", "1min"});
  await_gateway(west.a, all_connected);
  line.stall();
  Producer producer(west.amqp_addresses(), {.count = 30, .size = 500'000});
  producer.finish();
  EXPECT_EQ(west.a.cli({"switchover"}).status, 0);
  west.b.wait_until_serving();
  line.heal();
  await_gateway(west.b, drained);
  EXPECT_TRUE(producer.check(drain({east.amqp})));
}

// Two groups whose primaries have the same ports on different addresses, and names that a test can move.
class SwappedAddresses : public testing::Test {
 protected:
  void use_names(Member& member) const {
    member.add_environment("LD_PRELOAD=" + built_program("libtest_names.so").string());
    member.add_environment("TEST_NAMES=" + names.path().string());
    member.add_environment("ASAN_OPTIONS=verify_asan_link_order=0");
  }

  void place(Pair& pair, const std::string& name, const std::string& ip) const {
    const std::string advertised = Address{name, member_port}.text();
    pair.a.set("listen.member", Address{ip, member_port}.text()).set("advertise.member", advertised);
    pair.a.set("listen.gateway", Address{ip, gateway_port}.text());
    pair.b.set_toml("ha.peers", "[\"" + advertised + "\"]");
  }

  void point(const std::string& name, const std::string& ip) const { write_file(names / name, ip); }

  const TempDir names;
  const std::uint16_t member_port = free_address().port;
  const std::uint16_t gateway_port = free_address().port;
  std::shared_ptr<ZooKeeper> zookeeper = std::make_shared<ZooKeeper>();
  Pair orders{{.name = "orders", .zookeeper = zookeeper}};
  Pair billing{{.name = "billing", .zookeeper = zookeeper}};
  Member west{"west"};
};

TEST_F(SwappedAddresses, EachWrongLandingIsRefusedAndLoggedAndTheRightMemberIsThenReached) {
  for (Member* member : {&orders.a, &orders.b, &billing.a, &billing.b, &west}) use_names(*member);
  place(orders, "orders.test", "127.0.0.2");
  place(billing, "billing.test", "127.0.0.3");
  point("orders.test", "127.0.0.2");
  point("billing.test", "127.0.0.3");
  orders.start();
  billing.start();
  west.start();
  west.wait_until_serving();
  create_gateway(west, {"orders.test", gateway_port});
  KeyedStream stream;
  stream.send(west, 50);
  await_gateway(west, drained);

  for (Pair* pair : {&orders, &billing}) {
    pair->b.kill();
    ASSERT_TRUE(client_of(pair->a).send("local", {.body = "kept"}).accepted());
    pair->a.kill();
  }
  place(orders, "orders.test", "127.0.0.3");
  place(billing, "billing.test", "127.0.0.2");
  for (Member* member : {&orders.a, &billing.a, &orders.b, &billing.b}) member->start();
  stream.send(west, 50);

  const auto both_log_both = [](Member& dialler, Member& reached) {
    reached.wait_until_serving();
    wait_until(dialler.name + " has opened", [&] { return !dialler.status().member_id.empty(); });
    const std::string dialler_id = dialler.status().member_id;
    for (const Member* end : {&dialler, &reached}) {
      wait_until(end->name + " logs both identities", [&] {
        return testing::Value(end->log(),
                              testing::ContainsRegex(dialler_id + "[^\n]*" + reached.status().member_id));
      });
      EXPECT_THAT(http_get(end->admin, "/metrics").body,
                  testing::ContainsRegex("\nbaton_refused_identities_total [1-9]"));
    }
  };
  both_log_both(orders.b, billing.a);
  both_log_both(billing.b, orders.a);
  both_log_both(west, billing.a);
  EXPECT_EQ(orders.b.status().state, "waiting");
  EXPECT_NE(orders.b.cli({"queue", "create", "astray"}).status, 0);

  point("orders.test", "127.0.0.3");
  point("billing.test", "127.0.0.2");
  orders.b.wait_for("in-sync");
  billing.b.wait_for("in-sync");
  await_gateway(west, drained);
  EXPECT_TRUE(stream.check(drain({orders.a.amqp})));
  EXPECT_EQ(received_by(billing.a), 0U);
  EXPECT_THAT(billing.b.cli({"queue", "list"}).out,
              testing::AllOf(testing::HasSubstr("local"), testing::Not(testing::HasSubstr("astray"))));
}

}  // namespace
}  // namespace baton::test
