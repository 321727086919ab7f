#include <nlohmann/json.hpp>
#include <regex>

#include "tests/system/gateway/sites.h"
#include "tests/system/operator/runbook_page.h"
#include "tests/system/site/two_sites.h"

namespace baton::test {
namespace {

using testing::AllOf;
using testing::Not;

// Every secret in these tests has this word in it, or the one of the test support.
constexpr const char* kAnySecret = "hush|shared by the";

void begin_change(Member& member, const std::string& old_zookeeper_secret = "hush 1") {
  member.set("ha.secret", "hush group").set("ha.old_secret", "shared by the group");
  member.set("gateway.secret", "hush sites").set("gateway.old_secret", "shared by the sites");
  member.set("ha.zookeeper_secret", "hush 2").set("ha.old_zookeeper_secret", old_zookeeper_secret);
}

void end_change(Member& member) {
  member.unset("ha.old_secret").unset("gateway.old_secret").unset("ha.old_zookeeper_secret");
}

void wait_until_it_could_fail_over(const Member& live) {
  wait_until(live.name + " has the lock and a backup that can take over", [&] {
    return live.get("/api/status").value("backup_can_take_over", false) &&
           !live.get("/api/quorum").value("lock", nlohmann::json()).is_null();
  });
}

std::string warning_of(const Member& member) {
  const nlohmann::json warning = member.get("/api/status").at("warning");
  return warning.is_null() ? "" : warning.get<std::string>();
}

class Secret : public RunbookPage {
 protected:
  explicit Secret(GroupOptions options = {}) : pair(std::move(options)) {
    set_on_both("ha.zookeeper_secret", "hush 1");
  }

  [[nodiscard]] std::map<std::string, std::string> names() const override {
    return {{"a.toml", a.config_file()}, {"b.toml", b.config_file()}};
  }

  void TearDown() override {
    RunbookPage::TearDown();
    EXPECT_THAT(a.log() + b.log(), Not(testing::ContainsRegex(kAnySecret)));
  }

  void set_on_both(const std::string& key, const std::string& value) {
    for (Member* member : pair.members()) member->set(key, value);
  }

  // Only `b` has all the messages, and both are stopped.
  void leave_a_stale() {
    pair.start();
    send_all({a.amqp}, "orders", {"on both"});
    a.kill();
    send_all({b.amqp}, "orders", {"only on b"});
    ASSERT_EQ(b.stop(), 0);
  }

  Pair pair;
  Member& a = pair.a;
  Member& b = pair.b;
};

TEST_F(Secret, AllThreeChangeUnderLoadWithoutAFailoverOrALostConnection) {
  pair.start();
  Producer producer(pair.amqp_addresses(), {.window = 64, .pause = 1ms});
  const std::uint64_t sequence = a.status().sequence;
  const auto goes_on = [&] {
    producer.wait_for_more(200);
    wait_until_it_could_fail_over(a);
    EXPECT_EQ(b.cli({"queue", "list"}).status, 0);
  };

  turn_to("Changing a secret");
  begin_change(b);
  EXPECT_THAT(next(), HasSubstr("ha.secret, ha.old_secret, ha.zookeeper_secret, ha.old_zookeeper_secret"));
  goes_on();
  const Outcome early = a.cli({"config", "secrets"});
  EXPECT_EQ(early.status, 3);
  EXPECT_THAT(early.out, AllOf(HasSubstr("Keep the old secret"),
                               HasSubstr("a does not use the same ha.zookeeper_secret as b")));
  EXPECT_THAT(warning_of(b), HasSubstr("An old secret still counts"));
  begin_change(a);
  next();
  goes_on();
  EXPECT_THAT(next(), HasSubstr("ha.secret: Every member has the new secret. The old one can be removed."));
  EXPECT_THAT(b.get("/api/config/secrets").dump(), Not(testing::ContainsRegex(kAnySecret)));
  for (Member* member : {&b, &a}) {
    end_change(*member);
    next();
    goes_on();
  }
  EXPECT_EQ(a.status().sequence, sequence);
  EXPECT_EQ(producer.connections_lost(), 0);
  EXPECT_EQ(warning_of(a) + warning_of(b), "");

  a.kill();
  b.wait_until_serving();
  a.set("ha.secret", "shared by the group").set("ha.zookeeper_secret", "hush 1").launch();
  a.wait_for_reason("ha.old_secret");
  EXPECT_THAT(a.cli({"quorum", "show"}).err, HasSubstr("denies access"));
  a.set("ha.secret", "hush group").set("ha.zookeeper_secret", "hush 2").reload();
  wait_until_it_could_fail_over(b);
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

// With the ZooKeeper secret that the group has at first.
class SecretAtEveryStep : public Secret, public testing::WithParamInterface<std::string> {};

TEST_P(SecretAtEveryStep, TheGroupFailsOverBothWaysAndARestartDoesWhatAReloadDoes) {
  for (Member* member : pair.members())
    if (GetParam().empty()) member->unset("ha.zookeeper_secret");
  pair.start();
  Producer producer(pair.amqp_addresses());
  const auto fail_over = [&](Member& from, Member& to) {
    wait_until_it_could_fail_over(from);
    from.kill();
    to.wait_until_serving();
    producer.wait_for_more();
    from.start();
  };
  for (const bool beginning : {true, false}) {
    for (Member* member : {&a, &b}) {
      beginning ? begin_change(*member, GetParam()) : end_change(*member);
      if (member == &a) a.reload();
      fail_over(a, b);
      fail_over(b, a);
    }
  }
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
  EXPECT_THAT(b.unset("ha.zookeeper_secret").cli({"quorum", "show"}).err, HasSubstr("denies access"));
}

INSTANTIATE_TEST_SUITE_P(Reload, SecretAtEveryStep, testing::Values("hush 1", ""),
                         [](const auto& run) { return run.param.empty() ? "FromNone" : "FromAnother"; });

TEST_F(Secret, ALoneMemberKeepsServingWhetherZooKeeperTakesTheChangeOrNot) {
  pair.start();
  ASSERT_EQ(b.stop(), 0);
  Producer producer({a.amqp});
  producer.wait_for_more();
  const Outcome denied = a.set("ha.zookeeper_secret", "hush 2").cli({"config", "reload"});
  EXPECT_EQ(denied.status, 3);
  EXPECT_THAT(denied.err, HasSubstr("ha.old_zookeeper_secret"));
  EXPECT_THAT(warning_of(a), HasSubstr("Do not restart this member"));
  a.set("ha.old_zookeeper_secret", "hush 1").reload();
  EXPECT_THAT(warning_of(a), Not(HasSubstr("Do not restart this member")));
  const Outcome without_b = a.cli({"config", "secrets"});
  EXPECT_EQ(without_b.status, 3);
  EXPECT_THAT(without_b.out, HasSubstr("b could not be asked"));
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
  EXPECT_EQ(producer.connections_lost(), 0);
}

TEST_F(Secret, TheOldOneLetsALockedOutGroupBackInButNotAStaleJournal) {
  leave_a_stale();
  set_on_both("ha.zookeeper_secret", "hush 2");
  EXPECT_THAT(b.cli({"quorum", "force", "--yes"}).err, HasSubstr("set ha.old_zookeeper_secret"));
  for (Member* member : pair.members()) {
    member->launch();
    member->wait_for_reason("set ha.old_zookeeper_secret");
  }
  // The stale member gets in first.
  b.freeze();
  a.set("ha.old_zookeeper_secret", "hush 1").reload();
  a.wait_for_reason("is stale");
  EXPECT_TRUE(stays_waiting(a));
  b.thaw();

  turn_to("ZooKeeper denies access");
  b.set("ha.old_zookeeper_secret", "hush 1");
  next();
  next();
  EXPECT_EQ(browse({pair.wait_until_in_sync().amqp}), (std::vector<std::string>{"on both", "only on b"}));
}

TEST_F(Secret, ALostOneIsLeftBehindButOnlyWithTheCurrentJournal) {
  leave_a_stale();
  set_on_both("ha.zookeeper_secret", "hush 2");
  set_on_both("ha.zookeeper", pair.zookeeper().hosts() + "/second");
  const auto start_waiting = [&](Member& member) {
    member.launch();
    member.wait_for_reason("baton quorum recover");
    wait_until(member.name + " has registered",
               [&] { return !member.get("/api/quorum").at("members").empty(); });
  };
  EXPECT_THAT(a.cli({"quorum", "recover"}).err, HasSubstr("could not be asked"));
  start_waiting(b);
  EXPECT_THAT(a.cli({"quorum", "recover"}).err, HasSubstr("the journal of b is newer"));
  ASSERT_EQ(b.stop(), 0);
  start_waiting(a);
  EXPECT_EQ(b.cli({"quorum", "recover"}).status, 0);
  EXPECT_TRUE(stays_waiting(a));
  b.start();
  pair.wait_until_in_sync();

  // Once more as the page has it, with `a` live.
  ASSERT_EQ(b.stop(), 0);
  send_all({a.amqp}, "orders", {"only on a"});
  ASSERT_EQ(a.stop(), 0);
  set_on_both("ha.zookeeper", pair.zookeeper().hosts() + "/third");
  start_waiting(b);
  turn_to("ZooKeeper's secret is lost");
  EXPECT_THAT(next(), HasSubstr("is now current"));
  a.start();
  EXPECT_EQ(browse({pair.wait_until_in_sync().amqp}),
            (std::vector<std::string>{"on both", "only on b", "only on a"}));
}

class SecretWithSuperUser : public Secret {
 protected:
  // The digest is that of "super:test".
  SecretWithSuperUser()
      : Secret({.zookeeper = std::make_shared<ZooKeeper>(
                    1, ZooKeeper::kDebiansClassPath,
                    "DigestAuthenticationProvider.superDigest=super:D/InIHSb7yEEbrWz8b9l71RjZJU=\n")}) {}
};

TEST_F(SecretWithSuperUser, ALostOneIsReplacedWhileTheGroupServes) {
  pair.start();
  Producer producer(pair.amqp_addresses());
  set_on_both("ha.zookeeper_secret", "hush 2");
  for (Member* member : pair.members()) EXPECT_EQ(member->cli({"config", "reload"}).status, 3);

  const std::string page = read_file(source_file("docs/runbook.md"));
  std::smatch lines;
  ASSERT_TRUE(
      std::regex_search(page, lines, std::regex("`(addauth [^`]*)PASSWORD`, and then\\s*`(setAcl [^`]*)`")));
  const Outcome opened =
      run({.arguments = {"/usr/share/zookeeper/bin/zkCli.sh", "-server", pair.zookeeper().hosts()},
           .input = lines.str(1) + "test\n" + lines.str(2) + "\nquit\n"});
  ASSERT_TRUE(eventually([&] { return (warning_of(a) + warning_of(b)).empty(); })) << opened;
  wait_until_it_could_fail_over(a);
  producer.wait_for_more();
  EXPECT_EQ(producer.connections_lost(), 0);
  a.kill();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
  EXPECT_THAT(a.set("ha.zookeeper_secret", "hush 1").cli({"quorum", "show"}).err, HasSubstr("denies access"));
}

TEST(SecretOfSites, TheGroupsChangesOneSiteAtATimeAndTheServiceCanMoveMeanwhile) {
  TwoSites sites(TwoSites::Shape::kPair, TwoSites::Shape::kStandalone);
  sites.start();
  Producer producer(sites.amqp_addresses());
  Member& west = *sites.west[0];
  const auto reconnect = [&](const TwoSites::Site& standby) {
    sites.cut();
    sites.heal();
    producer.wait_for_more();
    for (const Member* member : standby) EXPECT_EQ(member->cli({"status", "--wait", "ready"}).status, 0);
  };
  west.set("ha.secret", "hush group").set("ha.old_secret", "shared by the group").reload();
  reconnect(sites.west);
  EXPECT_THAT(west.cli({"config", "secrets"}).out,
              HasSubstr("east-b does not use the same ha.secret as west-a"));
  ASSERT_EQ(west.cli({"site", "switchover"}).status, 0);

  for (Member* member : sites.east)
    member->set("ha.secret", "hush group").set("ha.old_secret", "shared by the group").reload();
  EXPECT_EQ(sites.east[1]->cli({"config", "secrets"}).status, 0);
  west.unset("ha.old_secret").reload();
  reconnect(sites.east);
  for (Member* member : sites.east) member->unset("ha.old_secret").reload();
  producer.finish();
  TwoSites::wait_until_standing_by(sites.east);
  ASSERT_EQ(west.cli({"site", "switchover"}).status, 0);
  EXPECT_TRUE(producer.check(drain(sites.amqp_addresses())));
}

TEST(SecretOfSites, TheGatewaysChangesOneSiteAtATimeAndAMistypedOneIsFound) {
  Site east("east");
  Site west("west");
  Proxy way(west.gateway);
  create_gateway(east, way.address());
  KeyedStream stream;
  const auto flows_on_a_new_link = [&] {
    way.cut();
    way.heal();
    stream.send(east, 200);
    await_gateway(east, drained);
  };
  east.set("gateway.secret", "hush sites").set("gateway.old_secret", "shared by the sites").reload();
  flows_on_a_new_link();
  west.set("gateway.secret", "hush sties").set("gateway.old_secret", "shared by the sites").reload();
  flows_on_a_new_link();
  const Outcome mistyped = east.cli({"config", "secrets"});
  EXPECT_EQ(mistyped.status, 3);
  EXPECT_THAT(mistyped.out, HasSubstr("lacks the new gateway.secret"));

  west.set("gateway.secret", "hush sites").reload();
  for (Site* site : {&east, &west}) EXPECT_EQ(site->cli({"config", "secrets"}).status, 0);
  for (Site* site : {&west, &east}) {
    site->unset("gateway.old_secret").reload();
    flows_on_a_new_link();
  }
  EXPECT_TRUE(stream.check(drain({west.amqp})));
  east.set("gateway.secret", "shared by the sites").reload();
  way.cut();
  way.heal();
  await_gateway(east, [](const nlohmann::json& status) {
    return status.dump().find("gateway.old_secret") != std::string::npos;
  });
}

}  // namespace
}  // namespace baton::test
