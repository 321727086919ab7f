#include <filesystem>

#include "tests/support/workload.h"
#include "tests/system/gateway/sites.h"

namespace baton::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

void back_up_into(const Member& from, const std::filesystem::path& directory) {
  const Outcome outcome = from.cli({"journal", "backup", directory});
  ASSERT_EQ(outcome.status, 0) << outcome;
}

void start_serving(Member& member) {
  member.start();
  member.wait_until_serving();
}

TEST(GatewayCopies, ClonesOfASiteAllReachTheHubAndRepeatNothing) {
  const Site hub("hub");
  Site one("one");
  Member backed_up("backed-up");
  Member copied("copied");
  create_gateway(one, hub.gateway, {"--paused"});
  send_all({one.amqp}, "orders", {"shared"});
  back_up_into(one, backed_up.data_dir());
  one.stop();
  std::filesystem::copy(one.data_dir(), copied.data_dir(), std::filesystem::copy_options::recursive);
  ASSERT_EQ(backed_up.cli({"journal", "detach", "--yes"}).status, 0);

  for (Member* site : std::vector<Member*>{&copied, &backed_up, &one}) {
    start_serving(*site);
    send_all({site->amqp}, "orders", {site->name});
  }
  for (const Member* site : std::vector<Member*>{&one, &backed_up, &copied}) {
    gateway(*site, "resume");
    await_gateway(*site, drained);
  }
  EXPECT_THAT(drain({hub.amqp}), ElementsAre("shared", "one", "backed-up", "copied"));
}

TEST(GatewayCopies, AHubRelaysBetweenASiteAndItsCloneAndSendsNothingBack) {
  const Site hub("hub");
  const Site one("one");
  Member two("two");
  create_gateway(one, hub.gateway, {"--paused"});
  send_all({one.amqp}, "orders", {"shared"});
  back_up_into(one, two.data_dir());
  start_serving(two);
  create_gateway(hub, two.gateway);
  await_gateway(hub, all_connected);

  send_all({one.amqp}, "orders", {"one"});
  send_all({two.amqp}, "orders", {"two"});
  for (const Member* site : std::vector<const Member*>{&one, &two}) gateway(*site, "resume");
  for (const Member* site : std::vector<const Member*>{&one, &two, &hub, &two}) await_gateway(*site, drained);
  EXPECT_EQ(hub.get("/api/gateways/link").at("sent"), 1);
  EXPECT_THAT(drain({two.amqp}), ElementsAre("shared", "two", "one"));
  EXPECT_THAT(drain({hub.amqp}), UnorderedElementsAre("shared", "one", "two"));
}

TEST(GatewayCopies, ASiteAndItsCloneSendToEachOther) {
  const Site one("one");
  Member two("two");
  create_gateway(one, two.gateway);
  send_all({one.amqp}, "orders", {"shared"});
  back_up_into(one, two.data_dir());
  start_serving(two);
  gateway(two, "update", {"--receiver", one.gateway.text()});
  send_all({one.amqp}, "orders", {"one"});
  send_all({two.amqp}, "orders", {"two"});
  for (int lap = 0; lap < 2; ++lap) {
    await_gateway(one, drained);
    await_gateway(two, drained);
  }
  EXPECT_THAT(drain({one.amqp}), UnorderedElementsAre("shared", "one", "two"));
  EXPECT_THAT(drain({two.amqp}), UnorderedElementsAre("shared", "one", "two"));
}

TEST(GatewayCopies, ASenderWaitsForThePinnedCloneBehindALoadBalancer) {
  Site one("one");
  Member two("two");
  one.stop();
  std::filesystem::copy(one.data_dir(), two.data_dir(), std::filesystem::copy_options::recursive);
  start_serving(one);
  start_serving(two);
  const Site west("west");
  const LoadBalancer balancer({one.gateway, two.gateway});
  create_gateway(west, balancer.address);
  KeyedStream stream;
  stream.send(west, 200);
  const bool first = await_gateway(west, drained).at("pinned_name") == "one";
  Member& pinned = first ? one : two;

  pinned.kill();
  stream.send(west, 200);
  await_gateway(west, [](const json& status) {
    return testing::Value(status.at("reason").get<std::string>(), testing::HasSubstr("another copy"));
  });
  start_serving(pinned);
  await_gateway(west, drained);
  EXPECT_TRUE(stream.check(drain({pinned.amqp})));
  EXPECT_THAT(drain({first ? two.amqp : one.amqp}), IsEmpty());
}

}  // namespace
}  // namespace baton::test
