#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "client/blocking_client.h"
#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/ports.h"
#include "tests/support/wait.h"
#include "tests/support/workload.h"

// What an operator does when something is wrong: reads the problems, finds a stuck consumer and removes it.
namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void wait_for_problems(const Member& member, const std::vector<std::string>& expected) {
  nlohmann::json problems;
  ASSERT_TRUE(eventually([&] {
    problems = member.get("/api/status").value("problems", nlohmann::json());
    std::vector<std::string> kinds;
    for (const auto& each : problems)
      if (each["kind"] != "disk-low") kinds.push_back(each["kind"]);  // That depends on the machine.
    return kinds == expected;
  })) << member.name
      << ": " << problems;
}

client::ConnectionOptions worker_of(const Member& member) {
  return {.urls = client::parse_urls(member.url()), .container_id = "worker-7"};
}

TEST(OnCall, AStuckConsumerIsFoundAndClosedThroughTheBackup) {
  Pair pair;
  pair.a.set_toml("log.connections", "true");
  pair.start();
  send_all({pair.a.amqp}, "orders", numbered("m", 5));
  client::BlockingClient stuck(worker_of(pair.a));
  ASSERT_EQ(stuck.fetch("orders", 3, kPatience).size(), 3);

  const auto connections = pair.b.cli_json({"connection", "list", "--queue", "orders", "--filter", "WORKER"});
  ASSERT_EQ(connections.size(), 1);
  const std::string id = connections[0]["id"];
  EXPECT_EQ(connections[0]["protocol"], "amqp");
  EXPECT_EQ(connections[0]["unsettled"], 3);
  EXPECT_EQ(connections[0]["prefetch"], 3);
  EXPECT_THAT(pair.b.cli({"connection", "show", id}).out, HasSubstr("orders"));
  const auto held = pair.b.cli_json({"queue", "browse", "orders", "--connection", id});
  ASSERT_EQ(held.size(), 3);
  const Outcome refused = pair.b.cli({"queue", "purge", "orders", "--id", held[1]["id"], "--yes"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("baton connection close " + id));

  EXPECT_EQ(pair.b.cli_json({"connection", "close", id})["unsettled"], 3);
  EXPECT_EQ(pair.b.cli({"connection", "close", id}).status, 1);
  EXPECT_THAT(pair.a.log(), HasSubstr("has connected, as connection " + id));
  EXPECT_THAT(pair.a.log(), HasSubstr("has disconnected: connection " + id));

  // A message's ID is the same on the next live member.
  pair.a.kill();
  pair.b.wait_until_serving();
  EXPECT_EQ(pair.b.cli({"queue", "create", "aside"}).status, 0);
  EXPECT_EQ(pair.b.cli_json({"queue", "purge", "orders", "--id", held[1]["id"], "--yes"})["deleted"], 1);
  EXPECT_EQ(pair.b.cli_json({"queue", "move", "orders", "aside", "--id", held[2]["id"]})["moved"], 1);
  EXPECT_THAT(pair.b.cli({"queue", "move", "orders", "aside", "--id", held[2]["id"]}).err,
              HasSubstr("is not in"));
  EXPECT_THAT(pair.b.cli({"queue", "retry", "orders", "--id", held[0]["id"]}).err,
              HasSubstr("no dead letter"));
  EXPECT_EQ(pair.b.cli({"queue", "retry", "orders", "--id", "ID:1"}).status, 2);
  EXPECT_EQ(http(pair.b.admin,
                 {"POST", "/api/queues/aside/messages", {}, R"({"body":"test","properties":["a=b"]})"})
                .status,
            200);
  EXPECT_THAT(drain({pair.b.amqp}, "orders"), ElementsAre("m-1", "m-4", "m-5"));
  EXPECT_THAT(drain({pair.b.amqp}, "aside"), ElementsAre("m-3", "test"));
}

TEST(OnCall, EveryMemberShowsTheSameProblemsUntilTheyAreMended) {
  Pair pair;
  pair.start();
  wait_for_problems(pair.b, {});
  ASSERT_EQ(pair.b.cli({"queue", "create", "orders", "--max-messages", "2"}).status, 0);
  ASSERT_EQ(
      pair.b.cli({"gateway", "create", "west", "--receiver", free_address().text(), "--address", "other"})
          .status,
      0);
  send_all({pair.a.amqp}, "orders", numbered("m", 2));
  for (const Member* member : pair.members()) {
    wait_for_problems(*member, {"queue-full", "gateway-stalled"});
    EXPECT_THAT(
        http_get(member->admin, "/metrics").body,
        HasSubstr(R"(baton_problem{kind="queue-full",severity="critical",member="",subject="orders"} 1)"));
  }

  ASSERT_EQ(pair.b.cli({"gateway", "delete", "west", "--yes"}).status, 0);
  client::BlockingClient worker(worker_of(pair.a));
  client::BlockingClient::settle(worker.fetch("orders", 1, kPatience).at(0), client::Disposition::kReject);
  worker.close();
  wait_for_problems(pair.b, {"dead-letters"});
  ASSERT_EQ(pair.b.cli({"queue", "purge", "DLQ", "--yes"}).status, 0);
  wait_for_problems(pair.b, {});

  pair.zookeeper().stop();
  for (const Member* member : pair.members()) wait_for_problems(*member, {"zookeeper-away"});
}

TEST(OnCall, AMissingMemberStaysWithItsLastPositionUntilItIsForgotten) {
  Pair pair({.session_timeout = 4s});
  pair.start();
  send_all({pair.a.amqp}, "orders", numbered("m", 2));
  const auto report_of_a = [&] { return pair.b.get("/api/status")["reports"][0]; };
  const std::uint64_t last_index = pair.a.get("/api/status")["last_index"];
  wait_until("b has a's report", [&] {
    const auto report = report_of_a();
    return report["name"] == "a" && report["last_index"] >= last_index;
  });
  EXPECT_EQ(report_of_a()["verdict"], "current");

  pair.a.kill();
  wait_for_problems(pair.b, {"single-copy"});
  wait_until("a has left the registry", [&] { return pair.b.get("/api/status")["members"].size() == 1; });
  const auto report = report_of_a();
  EXPECT_EQ(report["name"], "a");
  EXPECT_EQ(report["answering"], false);
  EXPECT_EQ(report["verdict"], "stale");
  EXPECT_GE(report["last_index"], last_index);

  ASSERT_EQ(pair.b.cli({"member", "forget", "a", "--yes"}).status, 0);
  wait_until("a is gone", [&] { return report_of_a()["name"] == "b"; });
}

}  // namespace
}  // namespace baton::test
