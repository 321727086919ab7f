#include "tests/support/ports.h"
#include "tests/support/workload.h"
#include "tests/system/format/stored_pair.h"
#include "tests/system/gateway/sites.h"

namespace baton::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// An address that takes connections, and never answers.
struct SilentAddress : Proxy {
  SilentAddress() : Proxy(free_address()) { stall(); }
};

// The timeout is as long as a test's patience, so a sender that waits for a silent address fails the test.
void create_list_gateway(const Member& from, const std::vector<Address>& receivers) {
  std::vector<std::string> options{"--address", "orders", "--batch-size", "20", "--timeout", "1min"};
  for (const Address& receiver : receivers) options.insert(options.end(), {"--receiver", receiver.text()});
  gateway(from, "create", std::move(options));
}

void await_all_at(const Member& sender, const Address& address) {
  await_gateway(sender, [&](const json& status) {
    return std::ranges::all_of(status.at("dispatchers"), [&](const json& each) {
      return each.at("receiver_address") == address.text();
    });
  });
}

TEST(GatewayList, FollowsAFailoverOfTheReceivingPairPastDeadSilentAndWrongAddresses) {
  Pair east;
  east.start();
  const Site west("west");
  const Site stranger("stranger");
  Proxy to_stranger(stranger.gateway);
  to_stranger.cut();
  const SilentAddress silent;
  Proxy line(east.a.gateway);
  create_list_gateway(
      west, {silent.address(), free_address(), to_stranger.address(), east.b.gateway, line.address()});
  await_all_at(west, line.address());
  EXPECT_EQ(silent.connections_accepted(), 1) << "only the first dispatcher searches";
  to_stranger.heal();
  KeyedStream stream;
  stream.send(west, 1000);
  await_gateway(west, drained);

  line.stall(Way::kFromTarget);
  stream.send(west, 1500);
  wait_until("batches are in doubt",
             [&] { return east.a.get("/api/gateway-receiver").at("received") > 1000; });
  ASSERT_TRUE(client_of(east.a).send("local", {.body = "commits after them"}).accepted());
  // The sender has to search while neither member is live, and the lost one's address stays silent.
  east.b.freeze();
  east.a.kill();
  line.stall();
  line.disconnect();
  wait_until("the sender has tried the list", [&] { return to_stranger.connections_accepted() >= 2; });
  east.b.thaw();
  stream.send(west, 500);

  await_all_at(west, east.b.gateway);
  EXPECT_EQ(await_gateway(west, drained).at("pinned_member_id"), east.b.status().member_id);
  EXPECT_GT(east.b.get("/api/gateway-receiver").at("repeats_dropped"), 0);
  EXPECT_TRUE(stream.check(drain({east.b.amqp})));
  EXPECT_EQ(stranger.get("/api/gateway-receiver").at("received"), 0);
}

TEST(GatewayList, ACopyEarlierInTheListDoesNotHideThePinnedJournal) {
  const Site west("west");
  const Site east("east");
  Member copy("copy");
  ASSERT_EQ(east.cli({"journal", "backup", copy.data_dir()}).status, 0);
  create_gateway(west, east.gateway);
  KeyedStream stream;
  stream.send(west, 100);
  await_gateway(west, drained);
  copy.start();
  copy.wait_until_serving();

  gateway(west, "update", {"--receiver", copy.gateway.text() + "," + east.gateway.text()});
  await_all_at(west, east.gateway);
  stream.send(west, 100);
  await_gateway(west, drained);
  EXPECT_TRUE(stream.check(drain({east.amqp})));
}

TEST(GatewayList, ASilentAddressDoesNotDelayGoingOnWithARestoredCopy) {
  const Site west("west");
  const Site east("east");
  Member copy("copy");
  ASSERT_EQ(east.cli({"journal", "backup", copy.data_dir()}).status, 0);
  Proxy line(east.gateway);
  create_list_gateway(west, {line.address(), copy.gateway});
  await_all_at(west, line.address());

  line.stall();
  line.disconnect();
  copy.start();
  await_all_at(west, copy.gateway);
  EXPECT_THAT(west.log(), HasSubstr("goes on with a copy"));
}

TEST(GatewayList, IsKeptShownAndChecked) {
  Site west("west");
  const std::string one = free_address().text();
  const std::string two = free_address().text();
  gateway(west, "create", {"--address", "orders", "--receiver", one + ", " + two});
  ASSERT_EQ(west.stop(), 0);
  west.start();
  const json status =
      await_gateway(west, [](const json& now) { return !now["dispatchers"][0]["problem"].is_null(); });
  EXPECT_EQ(status.at("receiver"), one + "," + two);
  EXPECT_EQ(status.at("receivers"), json::array({one, two}));
  EXPECT_THAT(status.at("reason").get<std::string>(),
              testing::AllOf(HasSubstr("at " + one), HasSubstr("at " + two)));

  const auto refusal = [&](const std::string& list) {
    const Outcome outcome = west.cli({"gateway", "update", "link", "--receiver", list});
    EXPECT_EQ(outcome.status, 2) << outcome;
    return outcome.err;
  };
  EXPECT_THAT(refusal(one + "," + one), HasSubstr("named twice"));
  EXPECT_THAT(refusal(one + ","), HasSubstr("must be HOST:PORT"));
  std::string many = one;
  for (int more = 0; more < 16; ++more) many += "," + free_address().text();
  EXPECT_THAT(refusal(many), HasSubstr("at most 16"));
  gateway(west, "update", {"--receiver", two});
  EXPECT_EQ(west.get("/api/gateways/link").at("receiver"), two);
}

TEST(GatewayList, NeedsFeatureLevel2) {
  StoredPair pair;
  pair.start();
  const std::vector<std::string> update{"gateway", "update", "east", "--receiver",
                                        free_address().text() + "," + free_address().text()};
  const Outcome refused = pair.a.cli(update);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("baton upgrade finish"));
  wait_until("the level is raised", [&] { return pair.a.cli({"upgrade", "finish", "--yes"}).status == 0; });
  EXPECT_EQ(pair.a.cli(update).status, 0);
}

}  // namespace
}  // namespace baton::test
