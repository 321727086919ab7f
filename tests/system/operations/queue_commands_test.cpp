#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "client/blocking_client.h"
#include "tests/support/member.h"
#include "tests/support/workload.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class QueueCommands : public testing::Test {
 protected:
  QueueCommands() {
    member.start();
    member.wait_until_serving();
  }

  [[nodiscard]] nlohmann::json queue(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "queue");
    return member.cli_json(std::move(arguments));
  }

  Member member;
};

TEST_F(QueueCommands, CreateSetsAPolicyThatCanBeChangedAndOutlivesARestart) {
  EXPECT_EQ(queue({"create", "orders", "--max-bytes", "1MiB", "--redelivery-delay", "2s"})["created"], true);
  EXPECT_EQ(queue({"create", "orders", "--max-deliveries", "3"})["created"], false);
  EXPECT_EQ(member.cli({"queue", "update", "orders", "--dead-letter-queue", ""}).status, 0);
  EXPECT_EQ(member.cli({"queue", "update", "absent", "--max-messages", "1"}).status, 1);
  EXPECT_EQ(member.cli({"queue", "create", "orders", "--topic"}).status, 1);
  EXPECT_EQ(member.cli({"queue", "create", "other", "--max-bytes", "lots"}).status, 2);

  EXPECT_EQ(member.stop(), 0);
  member.start();
  member.wait_until_serving();
  const auto policy = queue({"show", "orders"})["policy"];
  EXPECT_EQ(policy["max_bytes"], 1 << 20);
  EXPECT_EQ(policy["redelivery_delay_seconds"], 2);
  EXPECT_EQ(policy["max_deliveries"], 3);
  EXPECT_EQ(policy["dead_letter_queue"], "");
  EXPECT_EQ(queue({"list"}).size(), 1);
}

TEST_F(QueueCommands, BrowseMovePurgeAndDeleteActOnWhatWasSelected) {
  send_all({member.amqp}, "orders", numbered("m", 5));
  const auto browsed = queue({"browse", "orders", "--limit", "2"});
  ASSERT_EQ(browsed.size(), 2);
  EXPECT_EQ(browsed[1]["body"], "m-2");

  EXPECT_EQ(queue({"create", "kept"})["created"], true);
  EXPECT_EQ(queue({"move", "orders", "kept", "--limit", "2"})["moved"], 2);
  EXPECT_EQ(queue({"purge", "orders", "--selector", "JMSPriority > 8", "--yes"})["purged"], 0);
  EXPECT_EQ(member.cli({"queue", "purge", "orders", "--selector", "a >", "--yes"}).status, 2);
  EXPECT_EQ(member.cli({"queue", "purge", "orders"}).status, 2);
  EXPECT_EQ(member.cli({"queue", "delete", "orders"}, "no\n").status, 1);
  EXPECT_THAT(member.cli({"queue", "purge", "orders", "--limit", "1"}, "y\n").out,
              HasSubstr("Purged 1 message."));
  EXPECT_THAT(browse({member.amqp}, "orders"), ElementsAre("m-4", "m-5"));

  EXPECT_THAT(member.cli({"queue", "delete", "order", "--yes"}).err, HasSubstr(R"(did you mean "orders"?)"));
  EXPECT_EQ(queue({"delete", "orders", "--yes"})["deleted"], 2);
  EXPECT_THAT(drain({member.amqp}, "kept"), ElementsAre("m-1", "m-2"));
}

TEST_F(QueueCommands, APausedQueueDeliversNothingAndDeadLettersGoBackOnRetry) {
  send_all({member.amqp}, "orders", {"poison"});
  client::BlockingClient consumer({.urls = urls_of({member.amqp})});
  EXPECT_EQ(queue({"pause", "orders"})["paused"], true);
  EXPECT_TRUE(consumer.fetch("orders", 1, 200ms).empty());
  EXPECT_EQ(queue({"resume", "orders"})["paused"], false);
  const auto taken = consumer.fetch("orders", 1, kPatience);
  ASSERT_EQ(taken.size(), 1);
  EXPECT_EQ(queue({"show", "orders"})["clients"][0]["in_flight"], 1);

  client::BlockingClient::settle(taken[0], client::Disposition::kReject);
  ASSERT_TRUE(consumer.close());
  wait_until("it is dead-lettered", [&] { return member.get("/api/queues/DLQ").value("depth", 0) == 1; });
  EXPECT_EQ(queue({"browse", "DLQ"})[0]["origin"]["queue"], "orders");
  EXPECT_EQ(queue({"retry", "DLQ"})["retried"], 1);
  EXPECT_THAT(drain({member.amqp}), ElementsAre("poison"));
}

TEST_F(QueueCommands, NamesAndBodiesStayTextOnATerminal) {
  const std::string name = "a/b c?é%41";
  send_all({member.amqp}, name, {"\x1b[2Jred\nline"});
  EXPECT_THAT(member.cli({"queue", "list"}).out, HasSubstr(name));
  const std::string shown =
      member.cli({"queue", "browse", name}).out + member.cli({"queue", "browse", name, "--json"}).out;
  EXPECT_THAT(shown, HasSubstr("sent_at"));
  EXPECT_THAT(shown, testing::Not(HasSubstr("\x1b")));
}

TEST_F(QueueCommands, AQualifiedNameOnATopicMakesASubscription) {
  EXPECT_EQ(queue({"create", "news", "--topic"})["created"], true);
  EXPECT_EQ(queue({"create", "news", "--topic"})["created"], false);
  EXPECT_TRUE(queue({"show", "news"})["policy"].is_null());
  EXPECT_EQ(queue({"create", "news::archive"})["created"], true);
  EXPECT_EQ(member.cli({"send", "news", "extra", "--topic"}).status, 0);
  EXPECT_THAT(member.cli({"queue", "list"}).out, HasSubstr("subscription to news"));
  EXPECT_EQ(member.cli({"receive", "news::archive", "--count", "1"}).out, "extra\n");
}

TEST_F(QueueCommands, AnEmptySelectorPurgesNothing) {
  send_all({member.amqp}, "orders", {"kept"});
  EXPECT_EQ(member.cli({"queue", "purge", "orders", "--selector", " ", "--yes"}).status, 2);
  EXPECT_THAT(drain({member.amqp}), ElementsAre("kept"));
}

TEST_F(QueueCommands, BrowseAndReceiveNameAMessagesFieldsAlike) {
  ASSERT_EQ(member.cli({"send", "orders", "x", "--group-id", "g", "--timeout", "0"}).status, 0);
  const auto browsed = queue({"browse", "orders"})[0];
  auto received = member.cli_json({"receive", "orders", "--count", "1"});
  received.erase("annotations");
  EXPECT_EQ(received["group_id"], "g");
  for (const auto& [field, value] : received.items()) EXPECT_EQ(browsed.at(field), value) << field;
}

}  // namespace
}  // namespace baton::test
