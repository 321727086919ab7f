#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "broker/gateway/message_format.h"
#include "broker/queues/stored.h"
#include "client/blocking_client.h"
#include "journal/journal.h"
#include "tests/support/member.h"
#include "tests/support/workload.h"

// The directories 1/hub and 1/edge, which the first release wrote through tests/upgrade/write_fixture.py.
namespace baton::test {
namespace {

using Kinds = std::set<std::string>;

void copy_stored(const std::string& name, const std::filesystem::path& data_dir) {
  std::filesystem::copy(source_file("tests/system/format/1/" + name), data_dir,
                        std::filesystem::copy_options::recursive);
}

// Opens the journal without the queues, which would tidy up, and commits its whole log as a start does.
std::vector<Row> stored_rows(const std::filesystem::path& data_dir, Table table) {
  net::EventLoop loop;
  bool opened = false;
  Journal journal(loop, {data_dir},
                  {[&opened] { opened = true; }, [](const std::string& cause) { throw Error("{}", cause); }});
  if (!loop.run_until([&opened] { return opened; }, kPatience)) throw Error("the journal did not open");
  journal.log().commit(journal.log().state().last);
  std::optional<Rows> found;
  journal.log().tables().scan({.table = table}, [&found](Rows rows) { found = std::move(rows); });
  if (!loop.run_until([&found] { return found.has_value(); }, kPatience) || found->more)
    throw Error("the table was not read whole");
  return found->rows;
}

void add_kinds(Kinds& kinds, std::initializer_list<std::pair<bool, const char*>> candidates) {
  for (const auto& [present, kind] : candidates)
    if (present) kinds.insert(kind);
}

void add_definition_kinds(Kinds& kinds, const Row& row) {
  const queues::Definition found = queues::decode_definition(1, row.value).value();
  const queues::PolicyChange& policy = found.policy;
  const bool whole_policy = policy.max_messages && policy.max_bytes && policy.max_deliveries &&
                            policy.redelivery_delay && policy.time_to_live && policy.dead_letter_queue &&
                            policy.expiry_queue;
  kinds.insert("qd " + std::string(name_of(found.kind)));
  add_kinds(kinds, {{!found.selector.empty(), "qd selector"},
                    {!found.ignored_sender.empty(), "qd no-local"},
                    {found.shared && found.kind == queues::QueueKind::kSubscription, "qd shared"},
                    {found.temporary, "qd temporary"},
                    {found.paused, "qd paused"},
                    {found.deleted, "qd deleted"},
                    {whole_policy, "qd policy"}});
}

void add_state_kinds(Kinds& kinds, const Row& row) {
  const std::string prefix = row.key.substr(0, 2);
  if (prefix == "qd") return add_definition_kinds(kinds, row);
  if (prefix == "qf") {
    const std::uint64_t count = ByteReader(row.value).varint();
    add_kinds(kinds, {{count == 0xffffffff, "qf rejected"},
                      {count == 0xfffffffe, "qf out of deliveries"},
                      {count < 0xfffffffe, "qf count"}});
  } else if (prefix == "qt") {
    const queues::Tally tally = queues::decode_tally(row.value).value();
    add_kinds(kinds, {{true, "qt"},
                      {tally.schedule.count > 0, "qt schedule"},
                      {tally.first_expiry.has_value(), "qt expiry"},
                      {tally.has_references, "qt references"}});
  } else if (row.key.starts_with("gateway/")) {
    kinds.insert(row.key.substr(0, row.key.find('/', std::string_view("gateway/").size())));
  } else {
    kinds.insert(prefix);
  }
}

void add_message_kinds(Kinds& kinds, const Row& row) {
  if (queues::decode_reference(row.value)) {
    kinds.insert("m reference");
    return;
  }
  const Message message = queues::decode_message_head(row.value).value();
  kinds.insert(row.key.substr(0, 1));
  add_kinds(kinds, {{message.expires_at.has_value(), "m expiry"},
                    {message.ends_group, "m end of group"},
                    {message.origin.has_value(), "m origin"},
                    {message.failed_deliveries > 0, "m failures"},
                    {!message.duplicate_id.empty(), "m in a backlog"},
                    {!message.trail.empty(), "m relayed"}});
}

TEST(EveryRow, TheStoredHubHasEachKindThatFormat1Knows) {
  const TempDir folder;
  copy_stored("hub", folder / "data");
  Kinds kinds;
  for (const Row& row : stored_rows(folder / "data", Table::kState)) add_state_kinds(kinds, row);
  for (const Row& row : stored_rows(folder / "data", Table::kMessages)) add_message_kinds(kinds, row);
  const Kinds expected{"qa",
                       "qc",
                       "qk",
                       "qu",
                       "qv",
                       "qw",
                       "qd queue",
                       "qd subscription",
                       "qd topic",
                       "qd backlog",
                       "qd selector",
                       "qd no-local",
                       "qd shared",
                       "qd temporary",
                       "qd paused",
                       "qd deleted",
                       "qd policy",
                       "qf count",
                       "qf rejected",
                       "qf out of deliveries",
                       "qt",
                       "qt schedule",
                       "qt expiry",
                       "qt references",
                       "gateway/sender",
                       "gateway/mark",
                       "m",
                       "s",
                       "b",
                       "m reference",
                       "m expiry",
                       "m end of group",
                       "m origin",
                       "m failures",
                       "m in a backlog",
                       "m relayed"};
  EXPECT_THAT(kinds, testing::ContainerEq(expected));
}

// The first release sends a backlog's rows as they are stored.
TEST(EveryRow, ItsBacklogsAreSentToTheFirstReleaseAsThatOneWouldSendThem) {
  const TempDir folder;
  copy_stored("hub", folder / "data");
  int compared = 0;
  for (const Row& row : stored_rows(folder / "data", Table::kMessages)) {
    const auto message = gateway::decode_received(row.value);
    if (!message) continue;
    EXPECT_EQ(gateway::encode_for_receiver(*message, FeatureLevel::k1), row.value);
    ++compared;
  }
  EXPECT_EQ(compared, 2);
}

// The parameter says whether the level is raised before anything is read.
class StoredHub : public testing::TestWithParam<bool> {
 protected:
  StoredHub() {
    copy_stored("hub", hub.data_dir());
    EXPECT_EQ(hub.cli({"journal", "verify"}).status, 0);
    hub.start();
    hub.wait_until_serving();
    EXPECT_EQ(hub.get("/api/status").at("feature_level"), 1);
    if (!GetParam()) return;
    EXPECT_EQ(hub.cli({"upgrade", "finish", "--yes"}).status, 0);
    hub.kill();
    hub.start();
    hub.wait_until_serving();
  }

  void TearDown() override {
    EXPECT_EQ(hub.stop(), 0);
    EXPECT_EQ(read_file(hub.data_dir() / "journal/FORMAT"),
              GetParam() ? "baton journal format 2\n" : "baton journal format 1\n");
    EXPECT_EQ(hub.cli({"journal", "verify"}).status, 0);
  }

  // The stored gateways lead to ports that were free when the directories were written.
  static void connect(const Member& sender, const std::string& gateway, const Member& receiver) {
    EXPECT_EQ(sender.cli({"gateway", "update", gateway, "--receiver", receiver.gateway.text()}).status, 0);
    EXPECT_EQ(sender.cli({"gateway", "resume", gateway}).status, 0);
    wait_until("the backlog is sent",
               [&] { return sender.get("/api/gateways/" + gateway).at("backlog") == 0; });
  }

  [[nodiscard]] std::vector<std::string> take(const std::string& queue) const {
    return drain({hub.amqp}, queue);
  }

  Member hub;
};

using Bodies = std::vector<std::string>;

TEST_P(StoredHub, ItsQueuesOpenWhole) {
  const auto policy = hub.get("/api/queues/policy").at("policy");
  EXPECT_EQ(policy.at("max_messages"), 50);
  EXPECT_EQ(policy.at("max_bytes"), kMiB);
  EXPECT_EQ(policy.at("max_deliveries"), 4);
  EXPECT_EQ(policy.at("dead_letter_queue"), "dead");
  EXPECT_EQ(policy.at("expiry_queue"), "late");
  EXPECT_EQ(hub.get("/api/queues/orders").at("scheduled"), 1);

  client::BlockingClient client({.urls = urls_of({hub.amqp})}, kPatience);
  EXPECT_TRUE(client.send("orders", {.body = "repeat", .properties = {{client::kDuplicateId, "order-7"}}})
                  .accepted());
  Bodies bodies;
  for (const char* queue : {"orders", "policy"}) {
    for (const auto& message : client.receive_all(queue, 1))
      bodies.push_back(fmt::format("{} ({})", message.body, message.delivery_count));
  }
  EXPECT_EQ(bodies, (Bodies{"urgent (0)", "failed once (1)", "expires (0)", "ends its group (0)",
                            "has an ID (0)", "delayed after a failure (1)"}));
  client.close();

  // The two that were on their way to the dead-letter queue get there, and are not delivered.
  EXPECT_EQ(take("refused"), Bodies{});
  EXPECT_EQ(take("fragile"), Bodies{});
  wait_until("the dead letters have moved", [&] { return hub.get("/api/queues/DLQ").at("depth") == 3; });
  EXPECT_EQ(hub.cli({"queue", "retry", "DLQ"}).status, 0);
  EXPECT_EQ(take("refused"), (Bodies{"rejected earlier", "rejected at the crash"}));
  EXPECT_EQ(take("fragile"), Bodies{"failed at the crash"});

  EXPECT_EQ(hub.get("/api/queues/held").at("paused"), true);
  EXPECT_EQ(hub.cli({"queue", "resume", "held"}).status, 0);
  EXPECT_EQ(take("held"), (Bodies{"waits", "last"}));
  EXPECT_THAT(hub.get("/api/queues").dump(),
              testing::Not(testing::AnyOf(testing::HasSubstr("baton.temp"), testing::HasSubstr("doomed"))));
}

TEST_P(StoredHub, ItsSubscriptionsOpenWholeAndGiveUpTheirSharedBodies) {
  const client::Message from_north{.body = "own", .properties = {{"region", "north"}}};
  client::BlockingClient reader({.urls = urls_of({hub.amqp}), .container_id = "reader"}, kPatience);
  EXPECT_TRUE(reader.send("news", from_north).accepted());
  reader.close();
  send_all({hub.amqp}, "news", {"third"});

  EXPECT_EQ(take("news::reader.fast"), (Bodies{"own", "third"}));
  EXPECT_EQ(take("news::reader.slow"), (Bodies{"first", "second", "own", "third"}));
  EXPECT_EQ(take("news::reader.team"), (Bodies{"first", "second", "own", "third"}));
  EXPECT_EQ(take("news::reader.picky"), Bodies{"second"});

  wait_until("every shared body is removed", [&] {
    const TempDir copy;
    return hub.cli({"journal", "backup", copy / "data"}).status == 0 &&
           std::ranges::none_of(stored_rows(copy / "data", Table::kMessages),
                                [](const Row& row) { return row.key.starts_with('b'); });
  });
}

TEST_P(StoredHub, ItsGatewaysGoOnWhereTheyWere) {
  Member edge;
  Member far("far");
  copy_stored("edge", edge.data_dir());
  for (Member* site : {&edge, &far}) {
    site->start();
    site->wait_until_serving();
  }
  const auto stored = hub.get("/api/gateways/edge");
  EXPECT_EQ(stored.at("batch_size"), 7);
  EXPECT_EQ(stored.at("pinned_journal_id"), edge.get("/api/status").at("journal_id"));
  connect(hub, "edge", edge);
  EXPECT_EQ(drain({edge.amqp}, "commands.east"), Bodies{"in the backlog"});

  // The edge sends its one stored message again, and the hub's marks say that it has come before.
  send_all({edge.amqp}, "readings", {"new"});
  connect(edge, "hub", hub);
  EXPECT_EQ(take("readings"), (Bodies{"taken once", "new"}));
  connect(hub, "far", far);
  EXPECT_EQ(drain({far.amqp}, "readings"), (Bodies{"taken once", "new"}));
}

INSTANTIATE_TEST_SUITE_P(EveryRow, StoredHub, testing::Bool(),
                         [](const auto& raised) { return raised.param ? "Raised" : "AtLevel1"; });

}  // namespace
}  // namespace baton::test
