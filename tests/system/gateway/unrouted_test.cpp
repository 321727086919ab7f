#include "tests/support/http.h"
#include "tests/support/workload.h"
#include "tests/system/gateway/sites.h"

namespace baton::test {
namespace {

TEST(GatewayUnrouted, BothEndsCountWhatNoSubscriptionTakes) {
  const Site west("west");
  const Site east("east");
  for (const char* topic : {"news.read", "news.unread"})
    ASSERT_EQ(west.cli({"queue", "create", topic, "--topic"}).status, 0);
  ASSERT_EQ(east.cli({"queue", "create", "news.read::all", "--topic"}).status, 0);
  create_gateway(west, east.gateway, {"--address", "#"});
  send_all({west.amqp}, "news.unread", numbered("lost", 3));
  send_all({west.amqp}, "news.read", numbered("read", 2));
  send_all({west.amqp}, "orders", numbered("queued", 2));

  const nlohmann::json sender = await_gateway(west, drained);
  EXPECT_EQ(sender.at("sent"), 7);
  for (const nlohmann::json& status : {sender, east.get("/api/gateway-receiver")}) {
    EXPECT_EQ(status.at("unrouted"), 3);
    EXPECT_EQ(status.at("last_unrouted_address"), "news.unread");
    EXPECT_EQ(status.at("parked"), 0);
  }
  const auto tells = testing::HasSubstr("3 that no subscription took, the last to news.unread");
  EXPECT_THAT(west.cli({"gateway", "status"}).out, tells);
  EXPECT_THAT(east.cli({"gateway", "receiver"}).out, tells);
  EXPECT_THAT(http_get(west.admin, "/metrics").body,
              testing::HasSubstr("\nbaton_gateway_unrouted_total{gateway=\"link\"} 3\n"));
  EXPECT_THAT(http_get(east.admin, "/metrics").body,
              testing::HasSubstr("\nbaton_gateway_receiver_unrouted_total 3\n"));
}

}  // namespace
}  // namespace baton::test
