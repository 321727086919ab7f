#include <nlohmann/json.hpp>

#include "client/blocking_client.h"
#include "tests/support/ports.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

using testing::ElementsAre;

// Forces the stale `b`, and lets `a` follow it, so that the journal of `a` goes to saved/.
void overrule_a(Pair& pair) {
  ASSERT_EQ(pair.a.stop(), 0);
  ASSERT_EQ(pair.b.cli({"quorum", "force", "--yes"}).status, 0);
  pair.b.start();
  pair.b.wait_until_serving();
  pair.a.start();
  pair.a.wait_for("in-sync");
}

std::vector<std::string> shown_unshipped(const Member& member, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"journal", "saved", "show", "1", "--unshipped"});
  std::vector<std::string> bodies;
  for (const auto& message : member.cli_json(options)) bodies.push_back(message.at("body"));
  return bodies;
}

TEST(SavedUnshipped, OnlyWhatTheOtherJournalLacksIsSentAgain) {
  Pair pair;
  pair.start();
  Member& a = pair.a;
  const auto must = [&](std::vector<std::string> arguments) {
    const Outcome outcome = a.cli(std::move(arguments));
    EXPECT_EQ(outcome.status, 0) << outcome;
  };
  must({"queue", "create", "news::one", "--topic"});
  must({"queue", "create", "news::two", "--topic"});
  must({"queue", "create", "archive"});
  must({"gateway", "create", "far", "--receiver", free_address().text(), "--address", "news", "--paused"});
  send_all({a.amqp}, "orders", {"shipped"});
  send_all({a.amqp}, "news", {"old news"});
  client::BlockingClient client({.urls = urls_of({a.amqp})}, kPatience);
  const client::Transaction transaction = client.declare();
  ASSERT_TRUE(client.send("orders", {.body = "committed late"}, &transaction).accepted());
  const std::uint64_t shipped_up_to = last_index(a);
  ASSERT_EQ(pair.b.stop(), 0);

  must({"queue", "move", "orders", "archive"});
  ASSERT_TRUE(client.commit(transaction).accepted());
  client.close();
  send_all({a.amqp}, "done", {"consumed"});
  drain({a.amqp}, "done");
  send_all({a.amqp}, "news", {"new news"});
  send_all({a.amqp}, "orders", {"last"});
  overrule_a(pair);

  const nlohmann::json item = a.cli_json({"journal", "saved", "list"}).at(0);
  EXPECT_EQ(item.at("kind"), "replaced");
  EXPECT_GE(item.at("common_prefix"), shipped_up_to);
  EXPECT_THAT(a.cli({"journal", "saved", "list"}).out, HasSubstr("COMMON PREFIX"));
  EXPECT_THAT(shown_unshipped(a), ElementsAre("committed late", "new news", "last"));
  EXPECT_THAT(shown_unshipped(a, {"--first", "2", "--address", "orders"}), ElementsAre("last"));
  EXPECT_EQ(a.cli_json({"journal", "saved", "resend", "1", "--unshipped", "--url", pair.urls(), "--yes"})
                .at("sent"),
            3);
  EXPECT_THAT(drain({pair.b.amqp}), ElementsAre("shipped", "committed late", "last"));
  for (const char* name : {"news::one", "news::two"})
    EXPECT_THAT(drain({pair.b.amqp}, name), ElementsAre("old news", "new news"));
}

TEST(SavedUnshipped, AForeignJournalIsRefusedWithWhatToDoInstead) {
  Pair pair;
  pair.start();
  send_all({pair.a.amqp}, "orders", {"kept"});
  ASSERT_EQ(pair.b.stop(), 0);
  for (const char* command : {"detach", "rejoin"})
    ASSERT_EQ(pair.b.cli({"journal", command, "--yes"}).status, 0);
  pair.b.start();
  pair.b.wait_for("in-sync");

  const nlohmann::json item = pair.b.cli_json({"journal", "saved", "list"}).at(0);
  EXPECT_EQ(item.at("foreign"), true);
  EXPECT_TRUE(item.at("common_prefix").is_null());
  const Outcome refused =
      pair.b.cli({"journal", "saved", "resend", "1", "--unshipped", "--url", pair.urls(), "--yes"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("another journal ID"), HasSubstr("Without --unshipped")));
  EXPECT_THAT(drain({pair.a.amqp}), ElementsAre("kept"));
}

}  // namespace
}  // namespace baton::test
