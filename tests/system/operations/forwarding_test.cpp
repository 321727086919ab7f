#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/socket.h"
#include "tests/support/workload.h"

namespace baton::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(ForwardedCommands, RunOnTheLiveMemberAndAreReadBackThroughTheSameMember) {
  Pair pair;
  pair.start();
  for (const std::string& name : numbered("queue", 10)) {
    EXPECT_EQ(http(pair.b.admin, {"PUT", "/api/queues/" + name}).status, 200);
    EXPECT_EQ(pair.b.get("/api/queues/" + name).value("name", ""), name);
  }
  EXPECT_THAT(pair.a.log(), HasSubstr("through member b: PUT /api/queues"));

  EXPECT_EQ(pair.b.cli_json({"log-level", "debug"})["level"], "debug");
  EXPECT_EQ(pair.a.cli_json({"log-level"})["level"], "info");
  EXPECT_EQ(pair.b.cli_json({"status"})["name"], "b");

  ASSERT_EQ(pair.a.cli({"switchover"}).status, 0);
  EXPECT_EQ(pair.a.get("/api/queues").size(), 10);

  // With its last partner gone, b's journal is the only current one, and a has nobody to forward to.
  ASSERT_EQ(pair.a.stop(), 0);
  send_all({pair.b.amqp}, "orders", {"missed by a"});
  ASSERT_EQ(pair.b.stop(), 0);
  pair.a.start();
  pair.a.wait_for("waiting");
  const HttpResponse refused = http(pair.a.admin, {"DELETE", "/api/queues/queue-1"});
  EXPECT_EQ(refused.status, 503);
  EXPECT_THAT(refused.body, HasSubstr(R"("error":"NOT_LIVE")"));
}

TEST(ForwardedCommands, Story19ThroughAMemberThatStillBelievesInTheDeposedOne) {
  Pair pair({.proxied = true, .session_timeout = 60s});
  pair.a.set("log.level", "debug");
  pair.start();
  send_all({pair.a.amqp}, "orders", numbered("m", 3));
  Member& spare = pair.add("c");
  // With a journal of its own it follows nobody, and so knows only what ZooKeeper tells it.
  Member alone;
  alone.set("data_dir", spare.data_dir()).start();
  send_all({alone.amqp}, "other", {"m"});
  ASSERT_EQ(alone.stop(), 0);
  spare.start();
  wait_until("the spare believes in a",
             [&] { return spare.get("/api/status")["zookeeper"]["lock"]["name"] == "a"; });
  pair.zookeeper_proxy(spare).stall();
  ASSERT_EQ(pair.a.cli({"switchover"}).status, 0);
  pair.a.wait_for("in-sync");

  EXPECT_EQ(spare.cli_json({"queue", "purge", "orders", "--limit", "1", "--yes"})["purged"], 1);
  EXPECT_THAT(pair.a.log(), HasSubstr("refused a command from member c"));
  EXPECT_THAT(pair.a.log(), Not(HasSubstr("/purge")));
  EXPECT_THAT(drain({pair.b.amqp}), testing::ElementsAre("m-2", "m-3"));
}

TEST(ForwardedCommands, Story19AtAMemberThatDoesNotKnowYetThatItIsDeposed) {
  Pair pair({.failure_timeout = 2s});
  pair.start();
  send_all({pair.a.amqp}, "orders", numbered("m", 3));
  const Socket caller = Socket::connect(pair.a.admin);
  ASSERT_TRUE(caller.write("GET /health/alive HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  ASSERT_TRUE(caller.read(kPatience));

  // The request is waiting before b closes its link, so it is the first thing that a reads when it thaws.
  pair.a.freeze();
  ASSERT_TRUE(caller.write(
      "POST /api/queues/orders/purge?limit=1 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"));
  pair.b.wait_until_serving();
  pair.a.thaw();

  EXPECT_THAT(caller.read_to_end(kPatience).value_or(""), HasSubstr(R"("purged":1)"));
  EXPECT_THAT(pair.b.log(), HasSubstr("through member a: POST /api/queues/orders/purge"));
  EXPECT_THAT(drain(pair.amqp_addresses()), testing::ElementsAre("m-2", "m-3"));
}

}  // namespace
}  // namespace baton::test
