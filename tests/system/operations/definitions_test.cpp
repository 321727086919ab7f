#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "config/users.h"
#include "tests/support/group.h"

// Definitions and the journal's users, through the commands and across a change of the live member.
namespace baton::test {
namespace {

using testing::HasSubstr;

Outcome run_with_login(const std::string& user, const std::string& password,
                       std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), built_program("baton"));
  return run({arguments, {"BATON_USER=" + user, "BATON_PASSWORD=" + password}});
}

TEST(DefinitionsFile, ItIsAppliedOnceSurvivesAFailoverAndAsksBeforeItDeletes) {
  const TempDir folder;
  const std::string file = folder / "definitions.toml";
  write_file(file, R"(
    queues.orders.max_deliveries = 3
    subscriptions."news::all" = {}
    policies."orders.#".dead_letter_queue = "DLQ.{queue}"
    diverts.audit = { from = "orders", to = "news" }
    gateways.west = { receivers = "127.0.0.1:1", addresses = "far.#" })");
  Pair pair;
  for (Member* member : pair.members()) member->set("definitions_file", file);
  pair.start();
  EXPECT_THAT(pair.b.cli({"definitions", "apply", file}).out, HasSubstr("Nothing to change"));
  ASSERT_EQ(pair.b.cli({"queue", "update", "orders", "--max-deliveries", "4"}).status, 0);
  pair.a.kill();
  pair.b.wait_until_serving();

  const std::string shown = pair.b.cli({"queue", "show", "orders"}).out;
  EXPECT_THAT(shown, HasSubstr("4 (from the queue)"));
  EXPECT_THAT(shown, HasSubstr("DLQ.orders (from pattern orders.#)"));
  ASSERT_EQ(run_baton({"send", "orders", "x", "--url", pair.b.url()}).status, 0);
  EXPECT_EQ(pair.b.get("/api/queues/all").at("depth"), 1);
  EXPECT_THAT(pair.b.cli({"divert", "create", "back", "--from", "news", "--to", "orders"}).err,
              HasSubstr("loop"));

  const std::string exported = folder / "exported.toml";
  ASSERT_EQ(pair.b.cli({"definitions", "export", "--out", exported}).status, 0);
  write_file(file, "format = 1");
  EXPECT_THAT(pair.b.cli({"definitions", "apply", file, "--prune", "--dry-run"}).out,
              HasSubstr("deletes up to 1 message"));
  EXPECT_NE(pair.b.cli({"definitions", "apply", file, "--prune"}, "no\n").status, 0);
  EXPECT_THAT(pair.b.cli({"definitions", "apply", exported, "--prune"}).out, HasSubstr("Nothing to change"));
  EXPECT_EQ(pair.b.cli({"definitions", "apply", file, "--prune", "--yes"}).status, 0);
  for (const char* list : {"/api/queues", "/api/policies", "/api/diverts", "/api/gateways"})
    EXPECT_TRUE(pair.b.get(list).empty()) << list;
  EXPECT_EQ(pair.b.cli_json({"definitions", "apply", exported}).size(), 6);
}

class JournalUsers : public testing::Test {
 protected:
  JournalUsers() {
    for (Member* member : pair.members()) {
      config::save_users(member->folder() / "users.toml", file_users);
      member->set("security.users_file", "users.toml").set("security.allow_anonymous", "metrics").launch();
    }
    EXPECT_EQ(as_root({"status", "--wait", "in-sync"}).status, 0);
  }

  Outcome as_root(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--admin", pair.b.admin.text()});
    return run_with_login("root", "root's", arguments);
  }

  Outcome as_ann(const std::string& password, std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--url", pair.a.url() + "," + pair.b.url()});
    return run_with_login("ann", password, arguments);
  }

  void define(const std::string& text) {
    write_file(pair.a.folder() / "d.toml", text);
    const Outcome applied = as_root({"definitions", "apply", pair.a.folder() / "d.toml"});
    ASSERT_EQ(applied.status, 0) << applied;
  }

  // Its password is "password".
  static constexpr std::string_view kAnn =
      "users.ann = { password_hash = 'ENC(2:73616C74:EA6C014DC72D6F8CCD1ED92ACE1D41F0D8DE8957)', roles = "
      "'apps' }\n";

  config::Users file_users{{"root", {config::hash_password("root's"), config::Rights::all()}},
                           {"ann", {config::hash_password("in the file"), {.send = {"filed"}}}}};
  Pair pair;
};

TEST_F(JournalUsers, AnImportedPasswordIsRehashedAndAChangedOneHoldsAfterASwitchover) {
  define(std::string(kAnn));
  EXPECT_NE(as_ann("in the file", {"send", "filed", "x"}).status, 0);
  EXPECT_EQ(as_ann("password", {"send", "filed", "x"}).status, 0);
  EXPECT_THAT(as_root({"access", "users"}).out, HasSubstr("argon2id"));
  EXPECT_THAT(as_root({"definitions", "apply", pair.a.folder() / "d.toml"}).out,
              HasSubstr("Nothing to change"));

  write_file(pair.a.folder() / "new", "changed");
  ASSERT_EQ(as_root({"access", "set-user", "ann", "--new-password-file", pair.a.folder() / "new"}).status, 0);
  wait_until("the backup knows the password", [&] {
    return run_with_login("ann", "changed", {"status", "--admin", pair.b.admin.text()}).status == 0;
  });
  ASSERT_EQ(as_root({"switchover"}).status, 0);
  EXPECT_NE(as_ann("password", {"send", "filed", "x"}).status, 0);
  EXPECT_EQ(as_ann("changed", {"send", "filed", "x"}).status, 0);
}

TEST_F(JournalUsers, BrowsingCreatingAndDeletingAreRightsOfTheirOwn) {
  define(std::string(kAnn) +
         "rights.'#' = { send = 'apps', browse = 'apps' }\nrights.'own.#' = { send = 'apps', create = "
         "'apps', delete = 'apps' }\nqueues.q = {}");
  EXPECT_EQ(as_ann("password", {"send", "q", "x"}).status, 0);
  EXPECT_THAT(as_ann("password", {"send", "new", "x"}).err, HasSubstr("may not create 'new'"));
  EXPECT_EQ(as_ann("password", {"send", "own.q", "x"}).status, 0);
  EXPECT_EQ(as_ann("password", {"receive", "q", "--browse", "--wait", "0"}).out, "x\n");
  EXPECT_THAT(as_ann("password", {"receive", "q", "--wait", "0"}).err, HasSubstr("may not receive"));
  EXPECT_THAT(as_ann("password", {"receive", "own.q", "--browse", "--wait", "0"}).err,
              HasSubstr("may not browse"));
  const auto delete_queue = [&](const std::string& name) {
    return run_with_login("ann", "password",
                          {"queue", "delete", name, "--yes", "--admin", pair.b.admin.text()})
        .status;
  };
  wait_until("the backup forwards with her roles", [&] { return delete_queue("own.q") == 0; });
  EXPECT_NE(delete_queue("q"), 0);
}

TEST_F(JournalUsers, AMemberWhoseFileDiffersWarns) {
  const auto warns = [&] { return as_root({"status"}).out.find("users file differs") != std::string::npos; };
  file_users.erase("ann");
  for (Member* member : {&pair.b, &pair.a}) {
    config::save_users(member->folder() / "users.toml", file_users);
    member->process().signal(SIGHUP);
    wait_until("the warning comes, and goes", [&] { return warns() == (member == &pair.b); });
  }
}

}  // namespace
}  // namespace baton::test
