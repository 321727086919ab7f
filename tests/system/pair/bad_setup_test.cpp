// Each mistake gets one clear message, and changes no data.

#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/socket.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

using testing::AllOf;

// Starts a member that cannot start, and returns what it said.
std::string refusal_of(Member& member) {
  const std::size_t earlier = member.log().size();
  member.launch();
  EXPECT_EQ(member.process().wait(), 1);
  return member.log().substr(earlier);
}

// The content of RocksDB's tables and write-ahead logs.
std::map<std::filesystem::path, std::string> journal_files(const Member& member) {
  std::map<std::filesystem::path, std::string> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(member.data_dir()))
    if (file.path().extension() == ".sst" || file.path().extension() == ".log") files[file] = read_file(file);
  return files;
}

TEST(BadSetup, ATakenPortStopsTheStartBeforeTheOtherMemberIsMadeStale) {
  Pair pair;
  pair.start();
  send_all({pair.a.amqp}, "orders", numbered("kept", 10));
  pair.zookeeper().freeze();
  pair.a.kill();
  pair.b.kill();
  pair.zookeeper().stop();
  pair.zookeeper().start();
  const auto record = quorum_view(pair).record;

  for (const Address& port : {pair.a.amqp, pair.a.admin, pair.a.member, pair.a.gateway}) {
    const Socket squatter = Socket::listen(port);
    EXPECT_THAT(refusal_of(pair.a), AllOf(HasSubstr(port.text()), HasSubstr("in use")));
  }
  EXPECT_EQ(quorum_view(pair).record, record);
  pair.b.launch();
  EXPECT_EQ(drain({pair.b.amqp}), numbered("kept", 10));
}

TEST(BadSetup, ADirectoryInUseIsLeftToItsOwner) {
  Member owner;
  owner.start();
  send_all({owner.amqp}, "orders", numbered("kept", 10));
  Member second("second");
  second.set("data_dir", owner.data_dir());
  EXPECT_THAT(refusal_of(second), AllOf(HasSubstr(owner.data_dir().string()), HasSubstr("in use")));
  EXPECT_EQ(drain({owner.amqp}), numbered("kept", 10));
}

TEST(BadSetup, ADamagedJournalIsLeftAsItIs) {
  Member member;
  member.start();
  for (const std::string& body : numbered("message", 20)) send_all({member.amqp}, "orders", {body});
  member.kill();
  for (auto [file, content] : journal_files(member)) {
    if (const auto body = content.find("message-10"); body != std::string::npos)
      write_file(file, content.replace(body, 1, "M"));
  }
  const auto damaged = journal_files(member);

  EXPECT_THAT(refusal_of(member), AllOf(HasSubstr(member.data_dir().string()), HasSubstr("damaged")));
  EXPECT_TRUE(journal_files(member) == damaged);
}

TEST(BadSetup, AWrongSecretGetsNoDataAndDeposesNobody) {
  Pair pair;
  pair.start();
  ASSERT_EQ(pair.b.stop(), 0);
  const std::string before = journal_summary(pair.b);
  Producer producer(pair.amqp_addresses());
  producer.wait_for_more();

  pair.b.set("ha.secret", "a mistyped one").launch();
  pair.b.wait_for_reason("secret");
  EXPECT_TRUE(stays_waiting(pair.b));
  EXPECT_EQ(journal_summary(pair.b), before);
  EXPECT_THAT(pair.a.log(), HasSubstr("secret"));
  EXPECT_THAT(pair.a.log() + pair.b.log(),
              AllOf(Not(HasSubstr("a mistyped one")), Not(HasSubstr("shared by the group"))));
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
  EXPECT_EQ(producer.connections_lost(), 0);
}

TEST(BadSetup, AWrongZooKeeperSecretIsNamed) {
  Pair pair;
  for (Member* member : pair.members()) member->set("ha.zookeeper_secret", "known to the group");
  pair.start();
  pair.b.kill();
  pair.a.kill();

  pair.b.set("ha.zookeeper_secret", "a mistyped one").launch();
  pair.b.wait_for_reason("zookeeper_secret");
  EXPECT_TRUE(stays_waiting(pair.b));
  pair.a.launch();
  pair.a.wait_until_serving();
}

TEST(BadSetup, AnotherGroupsDirectoryIsNeitherServedNorOverwritten) {
  const auto zookeeper = std::make_shared<ZooKeeper>();
  Pair orders({.zookeeper = zookeeper});
  Pair billing({.name = "billing", .zookeeper = zookeeper});
  orders.start();
  billing.start();
  send_all({orders.a.amqp}, "orders", {"order"});
  send_all({billing.a.amqp}, "orders", {"bill"});
  ASSERT_EQ(billing.b.stop(), 0);
  ASSERT_EQ(billing.a.stop(), 0);
  ASSERT_EQ(orders.a.stop(), 0);
  const std::string before = journal_summary(billing.a);
  const std::string ours = orders.b.cli_json({"journal", "age"}).at("journal_id");
  const std::string theirs = billing.a.cli_json({"journal", "age"}).at("journal_id");

  orders.a.set("data_dir", billing.a.data_dir()).launch();
  EXPECT_THAT(orders.a.wait_for_reason("baton journal rejoin").reason,
              AllOf(HasSubstr(ours), HasSubstr(theirs)));
  EXPECT_EQ(drain({orders.b.amqp}), std::vector<std::string>{"order"});
  ASSERT_EQ(orders.b.stop(), 0);
  EXPECT_TRUE(stays_waiting(orders.a));
  ASSERT_EQ(orders.a.stop(), 0);

  EXPECT_EQ(journal_summary(billing.a), before);
  billing.a.launch();
  EXPECT_EQ(drain({billing.a.amqp}), std::vector<std::string>{"bill"});
}

}  // namespace
}  // namespace baton::test
