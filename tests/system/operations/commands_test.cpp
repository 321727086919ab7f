#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "client/blocking_client.h"
#include "tests/support/member.h"
#include "tests/support/ports.h"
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

TEST(CommandLine, ExitStatusesTellWrongUsageFromFailureAndFromACheckThatDoesNotHold) {
  const std::string nobody = free_address().text();
  EXPECT_EQ(run_baton({"--help"}).status, 0);
  EXPECT_EQ(run_baton({}).status, 2);
  const Outcome misspelt = run_baton({"queue", "lst"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_THAT(misspelt.err, HasSubstr(R"(the nearest is "list")"));
  EXPECT_EQ(run_baton({"status", "--admin", "nowhere"}).status, 2);
  EXPECT_EQ(run_baton({"status", "--admin", nobody, "--wait", "alive"}).status, 2);
  EXPECT_EQ(run_baton({"status", "--admin", nobody}).status, 1);
  EXPECT_EQ(run_baton({"status", "--admin", nobody, "--wait", "live", "--timeout", "200ms"}).status, 3);
}

TEST(CommandLine, ConfigCheckReadsWhatTheSettingsNameAndTouchesNothing) {
  Member member;
  const Outcome valid = run_baton({"config", "check", member.config_file(), "--json"});
  EXPECT_EQ(valid.status, 0) << valid;
  EXPECT_EQ(nlohmann::json::parse(valid.out)["listeners"]["amqp"]["address"], member.amqp.text());

  member.set("tls.certificate_file", "absent.pem").set("tls.key_file", "absent.key");
  for (const Outcome& refused : {member.cli({"config", "check"}), member.cli({"serve"})}) {
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("absent.pem"));
  }
  EXPECT_FALSE(exists(member.data_dir()));
}

TEST(CommandLine, TheReferenceInTheManualIsCurrent) {
  EXPECT_TRUE(run_baton({"manual", "markdown"}).out == read_file(source_file("docs/commands.md")))
      << "Run: build/baton manual markdown >docs/commands.md";
}

TEST(CommandLine, BashCompletesCommandsAndOptions) {
  const std::string script = run_baton({"completion", "bash"}).out + R"(
try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _baton; echo "${COMPREPLY[*]}"; }
try baton sw; try baton queue p; try baton queue purge list --se)";
  EXPECT_EQ(run({.arguments = {"bash"}, .input = script}).out, "switchover\npurge pause\n--selector\n");
}

}  // namespace
}  // namespace baton::test
