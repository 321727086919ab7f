#include <nlohmann/json.hpp>

#include "tests/system/operator/runbook_page.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

using Bodies = std::vector<std::string>;

class Runbook : public RunbookPage {
 protected:
  [[nodiscard]] std::map<std::string, std::string> names() const override {
    return {{"a.toml", a.config_file()},
            {"b.toml", b.config_file()},
            {"/var/lib/baton", a.data_dir()},
            {"/backups", backups_.path()},
            {"amqp://b.example", b.url()}};
  }

  void start_with(const Bodies& bodies) {
    pair.start();
    send_all({a.amqp}, "orders", bodies);
  }

  // The backup first, so that the role does not move.
  void stop_both() {
    EXPECT_EQ(b.stop(), 0);
    EXPECT_EQ(a.stop(), 0);
  }

  void expect_both_hold(const Bodies& bodies) {
    Member& live = pair.wait_until_in_sync();
    EXPECT_EQ(browse({live.amqp}), bodies);
    live.kill();
    EXPECT_EQ(browse(pair.amqp_addresses()), bodies);
  }

  Pair pair;
  Member& a = pair.a;
  Member& b = pair.b;

 private:
  TempDir backups_;
};

TEST_F(Runbook, AMemberIsLostAndAnotherIsDamaged) {
  start_with({"1", "2"});
  turn_to("A member is lost");
  b.kill();
  std::filesystem::remove_all(b.data_dir());
  b.start();
  b.wait_for("in-sync");
  EXPECT_THAT(next(), HasSubstr("current"));

  turn_to("A journal is damaged");
  b.kill();
  std::filesystem::remove(b.data_dir() / "journal/CURRENT");
  b.launch();
  EXPECT_EQ(b.process().wait(), 1);
  EXPECT_THAT(b.log(), HasSubstr("baton journal rejoin"));
  send_all({a.amqp}, "orders", {"3"});
  EXPECT_THAT(next(3), HasSubstr("is damaged"));
  EXPECT_THAT(next(), HasSubstr("-damaged"));
  b.launch();
  expect_both_hold({"1", "2", "3"});
}

TEST_F(Runbook, BothAreLostAndWhatForceLosesIsSentAgain) {
  start_with({"1", "2"});
  EXPECT_EQ(b.stop(), 0);
  send_all({a.amqp}, "orders", {"only on a"});
  EXPECT_THAT(b.cli({"quorum", "force", "--yes"}).err, HasSubstr("a holds the lock"));
  EXPECT_EQ(a.stop(), 0);

  turn_to("Both members are lost");
  EXPECT_THAT(next(3), testing::AllOf(HasSubstr("stale"), HasSubstr("a holds the newest journal")));
  const std::string before = journal_summary(b);
  EXPECT_EQ(b.cli({"quorum", "force"}, "n\n").status, 1);
  EXPECT_EQ(journal_summary(b), before);
  EXPECT_THAT(next(), HasSubstr("will be lost"));
  b.start();
  send_all({b.amqp}, "orders", {"3"});
  a.start();
  a.wait_for("in-sync");
  EXPECT_EQ(browse({b.amqp}), (Bodies{"1", "2", "3"}));

  turn_to("Sending saved messages again");
  EXPECT_THAT(next(), HasSubstr("replaced"));
  EXPECT_THAT(next(), HasSubstr("only on a"));
  EXPECT_THAT(next(), HasSubstr("Sent 1 message."));
  expect_both_hold({"1", "2", "3", "only on a"});
}

TEST_F(Runbook, ZooKeepersDataIsLostWhileTheGroupServes) {
  pair.start();
  Producer producer(pair.amqp_addresses());
  EXPECT_THAT(a.cli({"quorum", "repair"}).err, HasSubstr("has the current record"));
  pair.zookeeper().wipe();
  pair.zookeeper().start();
  a.wait_for_reason("baton quorum repair");

  turn_to("ZooKeeper's data is lost");
  EXPECT_THAT(next(), HasSubstr("no record"));
  EXPECT_THAT(next(), HasSubstr("written again"));
  producer.wait_for_more();
  EXPECT_EQ(producer.connections_lost(), 0);
  a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST_F(Runbook, AMemberIsAddedAndAnotherRemovedUnderLoad) {
  pair.start();
  Member& c = pair.add("c");
  Producer producer(pair.amqp_addresses());
  c.start();
  c.wait_for("in-sync");
  wait_until("c can take over", [&] {
    return c.get("/api/status").at("backup_can_take_over") == true && a.get("/api/status").at("copies") == 3;
  });
  EXPECT_EQ(producer.connections_lost(), 0);

  turn_to("Adding and removing members");
  EXPECT_THAT(next(), testing::ContainsRegex("Copies +3"));
  EXPECT_THAT(next(), HasSubstr("c is live"));
  EXPECT_EQ(a.stop(), 0);
  b.wait_for("in-sync");
  wait_until("c has lost a", [&] { return c.get("/api/status").at("backups").size() == 1; });
  EXPECT_THAT(next(), HasSubstr("Removed a"));
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST_F(Runbook, ZooKeepersDataIsLostAndNobodyServes) {
  start_with({"1", "2"});
  EXPECT_EQ(b.stop(), 0);
  send_all({a.amqp}, "orders", {"3"});
  pair.zookeeper().wipe();
  pair.zookeeper().start();

  turn_to("ZooKeeper's data is lost, and nobody serves");
  EXPECT_EQ(a.stop(), 0);
  EXPECT_THAT(a.cli({"quorum", "init"}).err, HasSubstr("has been in a group"));
  EXPECT_THAT(next(3), testing::AllOf(HasSubstr("no-record"), HasSubstr("a holds the newest journal")));
  next();
  a.launch();
  b.launch();
  expect_both_hold({"1", "2", "3"});
}

TEST_F(Runbook, ABackupIsMadeWhileServingAndRestored) {
  start_with({"1", "2"});
  turn_to("Making a backup");
  next();
  EXPECT_THAT(next(), HasSubstr("intact"));
  EXPECT_EQ(drain({a.amqp}).size(), 2);
  send_all({a.amqp}, "orders", {"after the backup"});

  turn_to("Restoring a backup");
  stop_both();
  next();
  next();
  a.launch();
  b.launch();
  expect_both_hold({"1", "2"});
}

TEST_F(Runbook, MembersAreUpgradedOneAtATimeUnderLoad) {
  pair.start();
  Producer producer(pair.amqp_addresses());
  const auto restart = [&](Member& member) {
    EXPECT_EQ(member.stop(), 0);
    producer.wait_for_more();
    member.start();
    member.wait_for("in-sync");
  };
  turn_to("One member at a time", "docs/upgrading.md");
  restart(b);
  next();
  next();
  restart(a);
  next();
  EXPECT_THAT(next(), HasSubstr("feature level"));
  next();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST_F(Runbook, AStandaloneBrokerBecomesAPairAndStandaloneAgain) {
  Member alone;
  alone.set("data_dir", a.data_dir()).start();
  send_all({alone.amqp}, "orders", {"1"});
  EXPECT_EQ(alone.stop(), 0);

  turn_to("From standalone to a pair");
  next();
  EXPECT_THAT(b.cli({"quorum", "init"}).err, HasSubstr("has a record already"));
  a.start();
  send_all({a.amqp}, "orders", {"2"});
  b.start();
  b.wait_for("in-sync");

  turn_to("From a pair to standalone");
  stop_both();
  next();
  next();
  EXPECT_EQ(a.cli_json({"journal", "age"}).at("verdict"), "foreign");
  alone.start();
  send_all({alone.amqp}, "orders", {"3"});
  EXPECT_EQ(drain({alone.amqp}), (Bodies{"1", "2", "3"}));
  EXPECT_EQ(alone.cli({"journal", "verify"}).status, 0);
}

}  // namespace
}  // namespace baton::test
