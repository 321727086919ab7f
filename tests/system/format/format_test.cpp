#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "client/blocking_client.h"
#include "tests/system/format/stored_pair.h"
#include "tests/system/pair/story.h"

// Each numbered folder holds data directories and a group's znodes, as the first build with that format left
// them after a kill -9. Never change or remake one: users have such directories.
namespace baton::test {
namespace {

using testing::ElementsAre;

void expect_queues_of_format_1(const Member& live) {
  const auto orders = live.cli_json({"queue", "show", "orders"});
  EXPECT_EQ(orders.at("scheduled"), 1);
  EXPECT_EQ(orders.at("policy").at("max_messages"), 500);

  client::BlockingClient client({.urls = urls_of({live.amqp}), .container_id = "reader"}, kPatience);
  EXPECT_TRUE(client.send("orders", {.body = "duplicate", .properties = {{client::kDuplicateId, "order-7"}}})
                  .accepted());
  const auto messages = client.receive_all("orders", 4);
  std::vector<std::string> bodies;
  bodies.reserve(messages.size());
  for (const auto& message : messages) bodies.push_back(message.body);
  ASSERT_THAT(bodies, ElementsAre("urgent", "failed once", "with properties", "in the write-ahead log"));
  EXPECT_EQ(messages[1].delivery_count, 1);
  EXPECT_EQ(messages[2].subject, "invoice");
  EXPECT_EQ(messages[2].properties.at("region"), client::Value("north"));
  client.close();

  for (const char* subscription : {"one", "two"}) {
    const Outcome received =
        run_baton({"receive", "news", "--topic", "--subscription", subscription, "--client-id", "reader",
                   "--count", "1", "--raw", "--url", live.url()});
    EXPECT_EQ(received.out, std::string(2000, 'n')) << received;
  }

  EXPECT_EQ(live.cli({"queue", "retry", "DLQ"}).status, 0);
  EXPECT_THAT(drain({live.amqp}), ElementsAre("rejected"));

  EXPECT_EQ(live.cli_json({"queue", "show", "held"}).at("paused"), true);
  EXPECT_EQ(live.cli({"queue", "resume", "held"}).status, 0);
  EXPECT_THAT(drain({live.amqp}, "held"), ElementsAre("waits"));
}

TEST(StoredFormat, Format1OpensWholeAndIsReplicated) {
  Member east("east");
  east.set("listen.gateway", "127.71.0.1:7451").start();  // The stored gateway's receiver.
  StoredPair pair;

  EXPECT_EQ(pair.a.cli({"journal", "verify"}).status, 0);
  const auto age = pair.a.cli_json({"journal", "age"});
  EXPECT_EQ(age.at("verdict"), "current");
  EXPECT_EQ(age.at("sequence"), 2);
  EXPECT_EQ(pair.a.cli_json({"journal", "history"}).at(0).at("cause"), "first-start");

  pair.start();
  EXPECT_EQ(age.at("member_id"), pair.a.status().member_id);
  pair.a.kill();
  pair.b.wait_until_serving();
  expect_queues_of_format_1(pair.b);

  EXPECT_EQ(pair.b.cli_json({"gateway", "status", "east"}).at("state"), "paused");
  EXPECT_EQ(pair.b.cli({"gateway", "resume", "east"}).status, 0);
  client::BlockingClient remote({.urls = urls_of({east.amqp})}, kPatience);
  EXPECT_EQ(remote.receive("copied", kPatience).value().body, "in the backlog");
}

// It has a saved cut, guards that hold lengths, and filler in its write-ahead log.
TEST(StoredFormat, Format1OfAKilledFollowerOpensWhole) {
  Member member;
  std::filesystem::copy(source_file("tests/system/format/1/follower"), member.data_dir(),
                        std::filesystem::copy_options::recursive);
  EXPECT_EQ(member.cli({"journal", "verify"}).status, 0);
  EXPECT_EQ(member.cli({"journal", "detach", "--yes"}).status, 0);
  member.start();
  EXPECT_EQ(member.cli({"journal", "saved", "resend", "1", "--url", member.url(), "--yes"}).status, 0);

  std::vector<std::string> bodies{"replicated"};
  for (int number = 0; number < 30; ++number) bodies.push_back(fmt::format("small {}", number));
  bodies.emplace_back("unreplicated");
  EXPECT_EQ(drain({member.amqp}), bodies);
}

}  // namespace
}  // namespace baton::test
