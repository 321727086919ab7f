#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/http.h"
#include "tests/system/gateway/sites.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

using nlohmann::json;

std::string status_warning(const Member& member) { return member.get("/api/status").at("warning").dump(); }

TEST(ReloadedSettings, ApplyToOpenConnectionsAndExistingQueuesAndTheRestIsNamed) {
  Site member("a");
  auto client = client_of(member);
  for (const char* queue : {"orders", "kept"})
    for (const char* body : {"1", "2", "3"}) ASSERT_TRUE(client.send(queue, {.body = body}).accepted());
  ASSERT_EQ(member.cli({"policy", "set", "kept", "--ring-size", "5"}).status, 0);

  member.set_toml("queues.ring_size", "2").set_toml("queues.auto_create", "false");
  member.set("limits.max_message_size", "1KiB").set("limits.max_memory", "100MiB");
  member.set("log.format", "json").set_toml("log.connections", "true");
  const json answer = member.cli_json({"config", "reload"});
  EXPECT_EQ(answer.at("applied"), json({"log.format", "log.connections", "limits.max_message_size",
                                        "queues.auto_create", "queues.ring_size"}));
  EXPECT_EQ(answer.at("needs_restart"), json({"limits.max_memory"}));
  EXPECT_THAT(status_warning(member), HasSubstr("wait for a restart of this member: limits.max_memory"));
  EXPECT_THAT(member.log(), HasSubstr(R"("message":"reloaded the settings: applied log.format)"));

  for (const char* queue : {"orders", "kept"}) ASSERT_TRUE(client.send(queue, {.body = "4"}).accepted());
  wait_until("the ring has its size", [&] { return browse({member.amqp}).size() == 2; });
  EXPECT_EQ(browse({member.amqp}, "kept").size(), 4U);
  EXPECT_EQ(member.cli({"send", "unknown", "x"}).status, 1);
  EXPECT_THAT(member.cli({"send", "orders", std::string(2000, 'x')}).err, HasSubstr("1024"));

  ASSERT_EQ(member.cli({"log-level", "debug"}).status, 0);
  member.unset("limits.max_memory").unset("log.format").reload();
  EXPECT_EQ(status_warning(member), "null");
  EXPECT_THAT(member.log(), HasSubstr("info    reloaded the settings: applied log.format\n"));
  EXPECT_EQ(member.get("/api/log-level").at("level"), "debug");
  ASSERT_EQ(member.set("log.level", "error").cli({"config", "reload"}).status, 0);
  EXPECT_EQ(member.get("/api/log-level").at("level"), "error");
}

TEST(ReloadedSettings, AdminHostsChange) {
  Site member("a", {{"security.admin_hosts", "['old.example']"}});
  member.set_toml("security.admin_hosts", "['new.example']").reload();
  EXPECT_EQ(http(member.admin, {.target = "/api/status", .headers = {{"Host", "new.example"}}}).status, 200);
  EXPECT_EQ(http(member.admin, {.target = "/api/status", .headers = {{"Host", "old.example"}}}).status, 403);
}

TEST(ReloadedSettings, AFaultyFileChangesNothingAndIsAWarningUntilItIsCorrected) {
  Site member("a");
  member.set("log.level", "error").set("limits.max_link", "5").reload();
  EXPECT_EQ(member.get("/api/log-level").at("level"), "info");
  EXPECT_THAT(member.log(), HasSubstr("limits.max_link: unknown key"));
  EXPECT_THAT(status_warning(member), HasSubstr("limits.max_link: unknown key"));

  member.unset("limits").set_toml("gateway.secret", "unquoted-hush").reload();
  const Outcome refused = run_baton({"config", "reload", "--admin", member.admin.text()});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("no setting has changed"));
  EXPECT_THAT(refused.err + member.log() + status_warning(member), testing::Not(HasSubstr("hush")));

  member.unset("log").set("gateway.secret", "quoted").reload();
  EXPECT_EQ(status_warning(member), "null");
}

TEST(ReloadedSettings, AFileThatIsSlowToReadHoldsUpNoClient) {
  Site member("a");
  const auto pipe = member.folder() / "slow.secret";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::ignore = member.unset("gateway.secret").set("gateway.secret_file", pipe).config_file();
  member.process().signal(SIGHUP);
  // Opening a pipe waits for its reader, which then waits for the end.
  std::ofstream writer(pipe);
  send_all({member.amqp}, "orders", numbered("meanwhile", 10));
  writer << "slow\n";
  writer.close();
  wait_until("it is applied",
             [&] { return member.log().find("applied gateway.secret") != std::string::npos; });
}

TEST(ReloadedSettings, MinCopiesAndFailbackChangeOnTheLiveMember) {
  Pair pair;
  pair.start();
  pair.a.kill();
  pair.b.wait_until_serving();
  pair.b.set_toml("ha.min_copies", "2").reload();
  Producer producer(pair.amqp_addresses());
  wait_until("sends are stored", [&] { return pair.b.get("/api/queues/orders").value("depth", 0) > 0; });
  EXPECT_THAT(pair.b.status().reason, HasSubstr("Sends are held back"));
  EXPECT_EQ(producer.acknowledged(), 0U);
  pair.b.unset("ha.min_copies").reload();
  producer.wait_for_more();

  pair.a.start();
  pair.a.wait_for("in-sync");
  pair.b.set_toml("ha.failback", "true").reload();
  pair.a.wait_until_serving();
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(ReloadedSettings, BothRoutesNeedTheRightToAdministerEverything) {
  Member member;
  const auto users = member.folder() / "users.toml";
  ASSERT_EQ(
      run_baton({"user", "add", "ann", "--file", users, "--administer", "orders"}, "unguessable\n").status,
      0);
  member.set("security.users_file", users).launch();
  member.wait_until_serving();
  for (const char* command : {"reload", "secrets"}) {
    const Outcome outcome =
        run({{built_program("baton"), "config", command, "--config", member.config_file()},
             {"BATON_USER=ann", "BATON_PASSWORD=unguessable"}});
    EXPECT_THAT(outcome.err, HasSubstr(R"(the right to administer "#")"));
  }
}

}  // namespace
}  // namespace baton::test
