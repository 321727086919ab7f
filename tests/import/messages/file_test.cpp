#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "client/blocking_client.h"
#include "tests/support/member.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string binding(std::string_view name, std::string_view topic = "", std::string_view filter = "") {
  return fmt::format(R"(<queue-binding address="{}" filter-string="{}" name="{}" routing-type="{}"/>)",
                     topic.empty() ? name : topic, filter, name, topic.empty() ? "ANYCAST" : "MULTICAST");
}

std::string property(std::string_view name, std::string_view value, std::string_view type = "simple-string") {
  return fmt::format(R"(<property name="{}" value="{}" type="{}"/>)", name, value, type);
}

std::string message(std::string_view body, const std::vector<std::string>& queues,
                    std::string_view properties = "", int priority = 4) {
  std::string listed;
  for (const std::string& queue : queues) listed += fmt::format(R"(<queue name="{}"/>)", queue);
  return fmt::format(R"(<message id="1" priority="{}" expiration="0" timestamp="1" type="bytes" )"
                     R"(user-id="00000000-0000-0000-0000-000000000007"><properties>{}</properties>)"
                     "<queues>{}</queues><body>\n  <![CDATA[{}]]>\n</body></message>\n",
                     priority, properties, listed, to_base64(body));
}

std::string document(std::string_view bindings, std::string_view messages) {
  return fmt::format(
      "\n<activemq-journal><bindings>{}</bindings>\n<messages>{}</messages></activemq-journal>", bindings,
      messages);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

class ImportFile : public testing::Test {
 protected:
  static constexpr std::size_t kMany = 9000;

  void SetUp() override {
    broker.start();
    broker.wait_until_serving();
  }

  Outcome import_text(std::string_view xml, std::vector<std::string> options = {}) {
    write_file(file, xml);
    options.insert(options.begin(), {"import", "messages", "--file", file});
    return broker.cli(options);
  }

  std::vector<client::Message> take(const std::string& address) {
    client::BlockingClient client({.urls = client::parse_urls(broker.url())});
    auto messages = client.receive_all(address);
    client.close();
    return messages;
  }

  std::vector<std::string> bodies(const std::string& address) {
    std::vector<std::string> all;
    for (const auto& each : take(address)) all.push_back(each.body);
    return all;
  }

  std::size_t depth(const std::string& queue) {
    return broker.get("/api/queues/" + queue).value("depth", 0U);
  }

  // Starts an import of kMany messages, which stops midway at the limit of the queue "q".
  std::unique_ptr<Process> start_held_import() {
    EXPECT_EQ(broker.cli({"queue", "create", "q", "--max-messages", "3000"}).status, 0);
    std::string messages;
    for (std::size_t i = 0; i < kMany; ++i) messages += message(std::to_string(i), {"q"});
    write_file(file, document(binding("q"), messages));
    auto importer = std::make_unique<Process>(Command{
        {built_program("baton"), "import", "messages", "--file", file, "--config", broker.config_file()}});
    wait_until("the queue is full", [&] { return depth("q") >= 3000; });
    EXPECT_LT(depth("q"), kMany);
    return importer;
  }

  void lift_limit() { EXPECT_EQ(broker.cli({"queue", "update", "q", "--max-messages", "0"}).status, 0); }

  void expect_each_once_in_order() {
    const auto all = bodies("q");
    ASSERT_EQ(all.size(), kMany);
    for (std::size_t i = 0; i < kMany; ++i) ASSERT_EQ(all[i], std::to_string(i));
  }

  Member broker;
  const std::string file = broker.folder() / "export.xml";
};

TEST_F(ImportFile, KeepsHeadersAndProperties) {
  const std::string properties = property("text", "a\n\tb\x01 &amp;&lt;&quot;") +
                                 property("count", "-5", "integer") + property("ratio", "1.5E10", "double") +
                                 property("_AMQ_GROUP_ID", "g");
  const std::string in_pieces = replaced(message("x", {"q"}), "eA==", "-_8=]]>\n<![CDATA[YQ==");
  const std::string later =
      message("later", {"q"}, property("_AMQ_SCHED_DELIVERY", "99999999999999", "long"));
  const auto outcome =
      import_text(document(binding("q"), in_pieces + later + message("urgent", {"q"}, properties, 9)));
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto got = take("q");
  ASSERT_EQ(got.size(), 2);
  EXPECT_EQ(got[0].id, "ID:00000000-0000-0000-0000-000000000007");
  EXPECT_EQ(got[0].priority, 9);
  EXPECT_EQ(got[0].group_id, "g");
  EXPECT_EQ(got[0].properties.at("text"), client::Value("a\n\tb\x01 &<\""));
  EXPECT_EQ(got[0].properties.at("count"), client::Value(std::int64_t{-5}));
  EXPECT_EQ(got[0].properties.at("ratio"), client::Value(1.5e10));
  EXPECT_EQ(got[1].body,
            "\xfb\xff"
            "a");
  EXPECT_EQ(broker.get("/api/queues/q")["scheduled"], 1);
}

TEST_F(ImportFile, GivesEachSubscriptionItsOwnMessages) {
  const std::string id = property("_AMQ_DUPL_ID", "same");
  const auto outcome = import_text(document(
      binding("app.a\\.b", "news") + binding("shared:global", "news") + binding("app.idle", "news", "n = 1"),
      message("both", {"app.a\\.b", "shared:global"}, id) + message("one", {"shared:global"})));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(bodies("news::app.a.b"), ElementsAre("both"));
  EXPECT_THAT(bodies("news::shared:global"), ElementsAre("both", "one"));
  EXPECT_EQ(broker.get("/api/queues/app.idle")["selector"], "n = 1");
}

TEST_F(ImportFile, KeepsAMessageWhoseDuplicateIdBatonHasSeen) {
  ASSERT_EQ(broker.cli({"send", "q", "earlier", "--duplicate-id", "same"}).status, 0);
  const auto outcome =
      import_text(document(binding("q"), message("again", {"q"}, property("_AMQ_DUPL_ID", "same"))));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(bodies("q"), ElementsAre("earlier", "again"));
}

TEST_F(ImportFile, SetsAsideWhatASelectorWouldDrop) {
  const auto outcome =
      import_text(document(binding("app.s", "news", "n = 1"),
                           message("no", {"app.s"}) + message("yes", {"app.s"}, property("n", "1", "long"))));
  EXPECT_EQ(outcome.status, 3) << outcome;
  EXPECT_THAT(bodies("news::app.s"), ElementsAre("yes"));
  EXPECT_THAT(bodies("baton.unmatched.app.s"), ElementsAre("no"));
}

TEST_F(ImportFile, RefusesASubscriptionThatItsApplicationWouldReplace) {
  ASSERT_EQ(broker.cli({"queue", "create", "news::app.s", "--topic", "--selector", "n = 2"}).status, 0);
  const auto outcome = import_text(document(binding("app.s", "news"), message("x", {"app.s"})));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("with the selector \"n = 2\", and in Artemis"));
}

TEST_F(ImportFile, RefusesAQueueThatWouldDropMessages) {
  const std::string xml = document(binding("q"), message("1", {"q"}) + message("2", {"q"}));
  ASSERT_EQ(broker.cli({"queue", "create", "q", "--ring-size", "1"}).status, 0);
  EXPECT_THAT(import_text(xml).err, HasSubstr("ring_size of 1"));
  ASSERT_EQ(
      broker.cli({"queue", "update", "q", "--ring-size", "2", "--max-messages", "1", "--when-full", "drop"})
          .status,
      0);
  EXPECT_THAT(import_text(xml).err, HasSubstr("--when-full hold"));
  ASSERT_EQ(broker.cli({"queue", "update", "q", "--unset", "max-messages"}).status, 0);
  EXPECT_EQ(import_text(xml).status, 0);
  EXPECT_THAT(import_text(xml).out, HasSubstr("The counts agree"));
}

TEST_F(ImportFile, ImportsNothingFromABadFile) {
  const std::string good =
      document(binding("q"), message("1", {"q"}) + message("2", {"q"}, property("n", "7", "byte")));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {good.substr(0, good.size() - 20), "cut off"},
      {"INFO starting\n" + good, "--output"},
      {"<configuration/>", "<configuration> has no place"},
      {document(binding("q"), ""), "holds no messages"},
      {"<!DOCTYPE a [<!ENTITY b \"c\">]>" + good, "DOCTYPE"},
      {replaced(good, "Mg==", "M*=="), "not base64"},
      {replaced(good, "\"7\"", "\"700\""), "line 6: value=\"700\""},
  };
  for (const auto& [xml, error] : cases) {
    const auto outcome = import_text(xml);
    EXPECT_EQ(outcome.status, 1) << error;
    EXPECT_THAT(outcome.err, HasSubstr(error));
  }
  EXPECT_EQ(depth("q"), 0);
}

TEST_F(ImportFile, ContinuesQueueByQueueAndNoticesALoss) {
  const std::string xml =
      document(binding("a") + binding("b"), message("1", {"a", "b"}) + message("2", {"b"}));
  EXPECT_EQ(import_text(xml, {"--queue", "c"}).status, 2);
  EXPECT_THAT(import_text(xml, {"--queue", "b"}).out, HasSubstr("Imported 2 messages in this run"));
  EXPECT_THAT(import_text(xml).out, HasSubstr("Imported 1 message in this run. The counts agree."));
  ASSERT_EQ(broker.cli({"queue", "purge", "b", "--yes"}).status, 0);
  const auto outcome = import_text(xml);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("2 missing in Baton"));
}

TEST_F(ImportFile, AsksBeforeAddingAnotherExport) {
  ASSERT_EQ(import_text(document(binding("q"), message("1", {"q"}))).status, 0);
  const std::string other = document(binding("q"), message("2", {"q"}));
  EXPECT_THAT(import_text(other).err, HasSubstr("--append"));
  EXPECT_EQ(import_text(other, {"--append"}).status, 0);
  EXPECT_THAT(bodies("q"), ElementsAre("1", "2"));
}

TEST_F(ImportFile, RunsOnlyOnceAtATimeAndContinuesAfterAKill) {
  const auto importer = start_held_import();
  const std::vector<std::string> again{"import", "messages", "--file", file, "--timeout", "2s"};
  EXPECT_THAT(broker.cli(again).err, HasSubstr("already running"));
  importer->kill();
  lift_limit();
  const auto outcome = broker.cli({"import", "messages", "--file", file});
  EXPECT_EQ(outcome.status, 0) << outcome;
  expect_each_once_in_order();
}

TEST_F(ImportFile, CarriesOnAfterTheBrokerIsKilled) {
  const auto importer = start_held_import();
  broker.kill();
  broker.start();
  broker.wait_until_serving();
  lift_limit();
  EXPECT_EQ(importer->wait(), 0) << importer->err();
  expect_each_once_in_order();
}

}  // namespace
}  // namespace baton::test
