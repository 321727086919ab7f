#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "tests/support/certificates.h"
#include "tests/support/example.h"
#include "tests/support/http.h"
#include "tests/support/ports.h"
#include "tests/support/workload.h"
#include "tests/system/gateway/sites.h"

namespace baton::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

GatewayCondition gateway_says(const std::string& part) {
  return [part](const json& status) {
    return status.at("reason").get<std::string>().find(part) != std::string::npos;
  };
}

TEST(Gateway, CopiesLaterMessagesOfItsAddressesWholeAndLeavesLocalConsumersAlone) {
  const Site west("west");
  const Site east("east");
  send_all({west.amqp}, "shop.orders", {"before"});
  create_gateway(west, east.gateway, {"--address", "shop.*", "--address", "news"});
  const client::Message rich{.body = std::string(2'000'000, 'r'),
                             .id = "id",
                             .subject = "s",
                             .group_id = "g",
                             .priority = 7,
                             .properties = {{"n", std::int64_t{5}}}};
  ASSERT_TRUE(client_of(west).send("shop.orders", rich).accepted());
  send_all({west.amqp}, "private", {"stays"});
  const json status = await_gateway(west, drained);

  EXPECT_TRUE(client_of(east).receive_all("shop.orders", 1) == std::vector{rich});
  EXPECT_EQ(drain({west.amqp}, "shop.orders").size(), 2U);
  EXPECT_EQ(east.cli_json({"queue", "list"}).size(), 1U);
  EXPECT_EQ(status.at("sent"), 1);
  EXPECT_EQ(status.at("oldest_age_seconds"), 0);
  EXPECT_THAT(west.cli({"gateway", "status", "link"}).out, HasSubstr(east.status().member_id));
  EXPECT_THAT(http_get(west.admin, "/metrics").body,
              HasSubstr("\nbaton_gateway_sent_total{gateway=\"link\"} 1\n"));
  EXPECT_THAT(west.cli({"gateway", "list"}).out, testing::ContainsRegex("link +running"));
  EXPECT_THAT(east.cli({"gateway", "receiver"}).out, testing::ContainsRegex("link .* west"));
}

TEST(Gateway, TwoWaysAndRingsDoNotLoop) {
  for (const std::size_t size : {2, 3}) {
    std::vector<std::unique_ptr<Site>> ring;
    std::vector<std::string> names;
    while (ring.size() < size)
      ring.push_back(std::make_unique<Site>(names.emplace_back("site-" + std::to_string(ring.size()))));
    // Before it is pinned, a sender cannot know where a message has been, so the receiver must stop the loop.
    Proxy last_line(ring.front()->gateway);
    last_line.cut();
    for (std::size_t i = 0; i < size; ++i)
      create_gateway(*ring[i], i + 1 < size ? ring[i + 1]->gateway : last_line.address(), {"--address", "#"});
    for (const auto& site : ring) send_all({site->amqp}, "orders", {site->name});
    await_gateway(*ring.back(), [&](const json& status) { return status.at("backlog") == size; });
    last_line.heal();
    for (int lap = 0; lap < 2; ++lap) {
      for (const auto& site : ring) await_gateway(*site, drained);
    }
    for (const auto& site : ring) EXPECT_THAT(drain({site->amqp}), testing::UnorderedElementsAreArray(names));
  }
}

TEST(Gateway, ARingOfFullBacklogsDrainsWithoutParking) {
  const std::array<Site, 3> ring{Site("one"), Site("two"), Site("three")};
  for (std::size_t i = 0; i < ring.size(); ++i) {
    create_gateway(ring.at(i), ring.at((i + 1) % ring.size()).gateway, {"--paused", "--max-backlog", "1KiB"});
    send_all({ring.at(i).amqp}, "orders", {std::string(100'000, 'x')});
    ASSERT_EQ(ring.at(i).get("/api/gateways/link").at("full"), true);
  }
  for (const Site& site : ring) gateway(site, "resume");
  for (const Site& site : ring) EXPECT_EQ(client_of(site).receive_all("orders", 3).size(), 3U);
}

TEST(Gateway, ARelayHoldsTheSiteBeforeItBackInTheEnd) {
  const Site west("west");
  const Site middle("middle");
  create_gateway(west, middle.gateway, {"--timeout", "4s"});
  create_gateway(middle, free_address(), {"--max-backlog", "1KiB"});
  send_all({west.amqp}, "orders", {std::string(17 * kMiB, 'x'), "held"});
  EXPECT_EQ(await_gateway(west, gateway_says("room in the backlog of its gateway link")).at("parked"), 0);
  gateway(middle, "update", {"--max-backlog", "1GiB"});
  await_gateway(west, drained);
  EXPECT_EQ(middle.get("/api/gateways/link").at("backlog"), 2);
}

TEST(Gateway, TheTwoSiteExampleRuns) {
  const TempDir folder;
  std::map<std::string, Address> moved;
  const auto west = serve_example("two-sites/west.toml", folder, moved);
  const auto east = serve_example("two-sites/east.toml", folder, moved);
  wait_until("the west serves", [&] { return accepts_connections(moved.at("127.0.0.1:5672")); });
  ASSERT_EQ(run_baton({"gateway", "create", "to-east", "--receiver", moved.at("127.0.0.1:7471").text(),
                       "--address", "orders.#", "--config", folder / "west.toml"})
                .status,
            0);
  send_all({moved.at("127.0.0.1:5672")}, "orders.new", {"hello"});
  wait_until("it arrives", [&] {
    return drain({moved.at("127.0.0.1:5692")}, "orders.new") == std::vector<std::string>{"hello"};
  });
}

TEST(Gateway, ATopicsMessagesReachTheOtherSitesSubscribers) {
  const Site west("west");
  const Site east("east");
  ASSERT_EQ(west.cli({"queue", "create", "orders", "--topic"}).status, 0);
  ASSERT_EQ(east.cli({"queue", "create", "orders::audit", "--topic"}).status, 0);
  create_gateway(west, east.gateway);
  send_all({west.amqp}, "orders", {"with no subscriber here"});
  await_gateway(west, drained);
  EXPECT_THAT(drain({east.amqp}, "orders::audit"), ElementsAre("with no subscriber here"));
}

TEST(Gateway, WithoutRelayOnlyThisSitesMessagesAreCopied) {
  const Site west("west");
  const Site middle("middle");
  const Site east("east");
  create_gateway(west, middle.gateway);
  create_gateway(middle, east.gateway, {"--relay", "false"});
  send_all({west.amqp}, "orders", {"far"});
  await_gateway(west, drained);
  send_all({middle.amqp}, "orders", {"near"});
  await_gateway(middle, drained);
  EXPECT_THAT(drain({east.amqp}), ElementsAre("near"));
}

TEST(Gateway, ChangingTheThreadsWithBatchesInDoubtReordersAndRepeatsNothing) {
  const Site west("west");
  const Site east("east");
  Proxy line(east.gateway);
  create_gateway(west, line.address(), {"--batch-size", "10", "--timeout", "1min"});
  KeyedStream stream;
  for (const int threads : {2, 7, 1}) {
    await_gateway(west, all_connected);
    line.stall(Way::kFromTarget);
    stream.send(west, 600);
    gateway(west, "update", {"--dispatcher-threads", std::to_string(threads)});
    line.heal();
    EXPECT_EQ(west.get("/api/gateways/link").at("dispatchers").size(), static_cast<std::size_t>(threads));
  }
  await_gateway(west, drained);
  EXPECT_TRUE(stream.check(drain({east.amqp})));
}

TEST(Gateway, OrderByPicksTheDispatcher) {
  const Site east("east");
  for (const std::string key : {"group", "producer", "address"}) {
    const Site west("west");
    create_gateway(west, east.gateway, {"--order-by", key});
    const auto busy = [&] {
      const json dispatchers = await_gateway(west, drained).at("dispatchers");
      return std::ranges::count_if(dispatchers, [](const json& each) { return each.at("sent") > 0; });
    };
    KeyedStream stream;
    stream.send(west, 80);
    EXPECT_EQ(busy(), key == "group" ? 5 : 1) << key;
    for (int producer = 0; producer < 15; ++producer) stream.send(west, 1);
    EXPECT_EQ(busy() > 1, key != "address") << key;
  }
}

TEST(Gateway, AFullBacklogHoldsProducersBackAndSurvivesARestart) {
  Site west("west");
  const Site east("east");
  create_gateway(west, east.gateway, {"--paused", "--max-backlog", "100KiB"});
  Producer producer({west.amqp}, {.count = 3000, .size = 1000, .pause = 0ms});
  await_gateway(west, [](const json& status) { return status.at("full") == true; });
  send_all({west.amqp}, "other", {"not held back"});
  EXPECT_TRUE(stays([&] { return producer.acknowledged() < 3000; }, 200ms));
  gateway(west, "resume");
  producer.finish();

  gateway(west, "pause");
  send_all({west.amqp}, "orders", {"last"});
  west.kill();
  west.start();
  EXPECT_EQ(await_gateway(west, std::not_fn(drained)).at("state"), "paused");
  gateway(west, "resume");
  await_gateway(west, drained);
  const auto copied = drain({east.amqp});
  EXPECT_EQ(copied.size(), 3001U);
  EXPECT_TRUE(producer.check(copied));
}

TEST(Gateway, WhatTheReceiverCannotTakeIsParkedAndCanBeRetried) {
  const Site west("west");
  const Site east("east", {{"queues.auto_create", "false"}, {"limits.max_message_size", "\"64KiB\""}});
  ASSERT_EQ(east.cli({"queue", "create", "orders"}).status, 0);
  create_gateway(west, east.gateway, {"--address", "#", "--dispatcher-threads", "1"});
  send_all({west.amqp}, "unknown", {"early"});
  send_all({west.amqp}, "orders", {"one", std::string(100'000, 'x'), "two"});
  const json status = await_gateway(west, drained);
  EXPECT_EQ(status.at("parked"), 2);
  EXPECT_THAT(east.log(), HasSubstr("gateway.parked"));
  EXPECT_EQ(east.cli_json({"gateway", "receiver"}).at("parked"), 2);
  EXPECT_THAT(drain({east.amqp}), ElementsAre("one", "two"));

  ASSERT_EQ(east.cli({"queue", "create", "unknown"}).status, 0);
  ASSERT_EQ(east.cli({"queue", "retry", "gateway.parked"}).status, 0);
  EXPECT_THAT(drain({east.amqp}, "unknown"), ElementsAre("early"));
}

TEST(Gateway, AFullQueueSlowsTheStreamButDoesNotStopIt) {
  const Site west("west");
  const Site east("east");
  ASSERT_EQ(east.cli({"queue", "create", "small", "--max-messages", "1"}).status, 0);
  send_all({east.amqp}, "small", {"local"});
  create_gateway(west, east.gateway, {"--address", "#", "--dispatcher-threads", "1", "--timeout", "4s"});
  send_all({west.amqp}, "small", {"parked"});
  send_all({west.amqp}, "orders", {"behind it"});
  await_gateway(west, gateway_says("waits for room in small"));
  EXPECT_EQ(await_gateway(west, drained).at("last_parked_cause"), "small is full");
  EXPECT_THAT(drain({east.amqp}), ElementsAre("behind it"));
  EXPECT_THAT(drain({east.amqp}, "small"), ElementsAre("local"));
  ASSERT_EQ(east.cli({"queue", "retry", "gateway.parked"}).status, 0);
  EXPECT_THAT(drain({east.amqp}, "small"), ElementsAre("parked"));
}

TEST(Gateway, MovesToAnotherJournalOnlyOnRepinOrAfterTheChosenTime) {
  const Site west("west");
  const Site first("first");
  const Site second("second");
  Proxy line(first.gateway);
  create_gateway(west, line.address());
  await_gateway(west, all_connected);
  line.retarget(second.gateway);
  line.disconnect();
  send_all({west.amqp}, "orders", {"one"});
  EXPECT_EQ(await_gateway(west, gateway_says("but reached second")).at("backlog"), 1);
  gateway(west, "repin");
  EXPECT_EQ(await_gateway(west, drained).at("pinned_name"), "second");

  gateway(west, "update", {"--repin-after", "100ms"});
  line.retarget(first.gateway);
  line.disconnect();
  send_all({west.amqp}, "orders", {"two"});
  await_gateway(west, drained);
  EXPECT_THAT(drain({second.amqp}), ElementsAre("one"));
  EXPECT_THAT(drain({first.amqp}), ElementsAre("two"));
}

TEST(Gateway, LeavesAReceiverThatFallsSilent) {
  const Site west("west");
  const Site east("east");
  Proxy line(east.gateway);
  create_gateway(west, line.address(), {"--timeout", "300ms"});
  await_gateway(west, all_connected);
  line.stall();
  send_all({west.amqp}, "orders", {"one"});
  await_gateway(west, [](const json& status) { return status.at("state") == "connecting"; });
  EXPECT_THAT(west.log(), HasSubstr("silent for 300 ms"));
  gateway(west, "update", {"--timeout", "1min"});
  line.heal();
  await_gateway(west, drained);
  EXPECT_THAT(drain({east.amqp}), ElementsAre("one"));
}

TEST(Gateway, SaysWhyAReceiverRefuses) {
  const Site west("west");
  const Site east("east", {{"gateway.secret", "\"not the one that the west has\""}});
  create_gateway(west, east.gateway);
  send_all({west.amqp}, "orders", {"one"});
  await_gateway(west, gateway_says("different secrets"));
  gateway(west, "update", {"--receiver", west.gateway.text()});
  EXPECT_EQ(await_gateway(west, gateway_says("same journal")).at("backlog"), 1);
  EXPECT_THAT(drain({west.amqp}), ElementsAre("one"));
  EXPECT_TRUE(east.cli_json({"queue", "list"}).empty());
}

TEST(Gateway, RunsOverTlsWithClientCertificates) {
  Authority authority;
  const auto files = authority.issue();
  const auto quoted = [](const std::filesystem::path& file) { return json(file).dump(); };
  const std::map<std::string, std::string> tls{{"tls.gateway.certificate_file", quoted(files.certificate)},
                                               {"tls.gateway.key_file", quoted(files.key)},
                                               {"tls.gateway.ca_file", quoted(authority.file())},
                                               {"tls.gateway.require_client_certificate", "true"}};
  const Site west("west", tls);
  const Site east("east", tls);
  const Site plain("plain");
  create_gateway(west, east.gateway);
  create_gateway(plain, east.gateway);
  KeyedStream stream;
  stream.send(west, 200);
  await_gateway(west, drained);
  EXPECT_TRUE(stream.check(drain({east.amqp})));
  await_gateway(plain, gateway_says("TLS"));
}

TEST(Gateway, ADeletedGatewayLeavesNothingForANewOneOfItsName) {
  Site west("west");
  const Site east("east");
  create_gateway(west, east.gateway);
  send_all({west.amqp}, "orders", {"sent"});
  await_gateway(west, drained);
  gateway(west, "pause");
  send_all({west.amqp}, "orders", {"dropped"});
  EXPECT_EQ(west.cli({"gateway", "delete", "link"}).status, 2);
  EXPECT_EQ(west.cli_json({"gateway", "delete", "link", "--yes"}).at("dropped"), 1);
  west.kill();
  west.start();
  west.wait_until_serving();
  EXPECT_TRUE(west.cli_json({"gateway", "list"}).empty());
  create_gateway(west, east.gateway);
  send_all({west.amqp}, "orders", {"new"});
  await_gateway(west, drained);
  EXPECT_THAT(drain({east.amqp}), ElementsAre("sent", "new"));
}

TEST(Gateway, BadCommandsNameTheCauseAndChangeNothing) {
  const Site west("west");
  const std::string nobody = free_address().text();
  const auto expect_failure = [&](std::vector<std::string> arguments, int status, const std::string& cause) {
    arguments.insert(arguments.begin(), "gateway");
    const Outcome outcome = west.cli(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  };
  gateway(west, "create", {"--receiver", nobody, "--address", "a"});
  expect_failure({"create", "link", "--receiver", nobody, "--address", "b"}, 1, "already");
  expect_failure({"create", "a/b", "--receiver", nobody, "--address", "a"}, 2, "name");
  expect_failure({"create", "x", "--receiver", "no-port", "--address", "a"}, 2, "--receiver");
  expect_failure({"create", "x", "--receiver", nobody, "--address", "a", "--order-by", "size"}, 2, "size");
  expect_failure({"update", "link", "--address", "a::b"}, 2, "whole addresses");
  expect_failure({"update", "link", "--dispatcher-threads", "0"}, 2, "from 1 to 64");
  expect_failure({"pause", "lnk"}, 1, "did you mean \"link\"?");
  const json all = west.cli_json({"gateway", "list"});
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(all[0]["addresses"], json({"a"}));
  EXPECT_EQ(all[0]["dispatcher_threads"], 5);
}

}  // namespace
}  // namespace baton::test
