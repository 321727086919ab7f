#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "tests/support/certificates.h"
#include "tests/support/group.h"
#include "tests/support/http.h"

namespace baton::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

std::string password_of(const std::string& user) { return "unguessable for " + user; }

void add_account(const std::filesystem::path& file, const std::string& user, Words rights) {
  rights.insert(rights.begin(), {"user", "add", user, "--file", file});
  const Outcome added = run_baton(rights, password_of(user) + "\n");
  ASSERT_EQ(added.status, 0) << added;
}

Outcome run_as(const std::string& user, Words arguments) {
  arguments.insert(arguments.begin(), built_program("baton"));
  return run({arguments, {"BATON_USER=" + user, "BATON_PASSWORD=" + password_of(user)}});
}

int status_as(const std::string& user, const Member& member, HttpRequest request,
              const std::string& password = "") {
  request.headers["Authorization"] =
      "Basic " + to_base64(user + ":" + (password.empty() ? password_of(user) : password));
  return http(member.admin, std::move(request)).status;
}

void use_certificate(Member& member, const net::TlsFiles& files, const Authority& authority) {
  write_file(member.folder() / "member.pem", read_file(files.certificate));
  write_file(member.folder() / "member.key", read_file(files.key));
  write_file(member.folder() / "ca.pem", read_file(authority.file()));
  member.set("tls.certificate_file", "member.pem")
      .set("tls.key_file", "member.key")
      .set("tls.ca_file", "ca.pem");
}

void wait_for_log(const Member& member, const std::string& words) {
  wait_until(words, [&] { return member.log().find(words) != std::string::npos; });
}

TEST(Security, UsersHaveTheSameRightsOverAmqpAndThroughEitherAdminPort) {
  const TempDir folder;
  const auto users = folder / "users.toml";
  add_account(users, "root", {"--administer", "#"});
  add_account(users, "ann", {"--send", "orders.#", "--receive", "orders.*", "--administer", "orders.eu"});
  EXPECT_EQ(run_baton({"user", "add", "ann", "--file", users}, "other\n").status, 1);
  EXPECT_THAT(run_baton({"user", "list", "--file", users}).out, HasSubstr("orders.#"));
  EXPECT_THAT(read_file(users), Not(HasSubstr("unguessable")));

  Pair pair;
  for (Member* member : pair.members())
    member->set("security.users_file", users).set("log.level", "debug").launch();
  const std::string b = pair.b.admin.text();
  ASSERT_EQ(run_as("ann", {"status", "--admin", b, "--wait", "in-sync"}).status, 0);
  EXPECT_EQ(http_get(pair.b.admin, "/health/ready").status, 200);
  for (const char* path : {"/api/session", "/metrics", "/api/status", "/api/events", "/api/queues"})
    EXPECT_EQ(http_get(pair.b.admin, path).status, 401) << path;
  EXPECT_EQ(status_as("ann", pair.b, {"GET", "/api/status"}, password_of("root")), 401);
  for (const char* known : {"ann", "root"})
    EXPECT_EQ(status_as("nobody", pair.b, {"GET", "/api/status"}, password_of(known)), 401);

  EXPECT_EQ(status_as("root", pair.b, {"PUT", "/api/queues/payroll"}), 200);
  EXPECT_EQ(status_as("ann", pair.b, {"PUT", "/api/queues/orders.eu"}), 200);
  const std::vector<HttpRequest> forbidden{{"PUT", "/api/queues/orders.us"},
                                           {"PUT", "/api/queues/payroll"},
                                           {"DELETE", "/api/queues/payroll"},
                                           {"GET", "/api/queues/payroll/messages"},
                                           {"POST", "/api/queues/orders.eu/move?to=payroll"},
                                           {"PATCH", "/api/queues/orders.eu?expiry_queue=payroll"},
                                           {"POST", "/api/switchover"},
                                           {"PUT", "/api/log-level?level=error"}};
  for (const HttpRequest& request : forbidden)
    EXPECT_EQ(status_as("ann", pair.b, request), 403) << request.target;
  EXPECT_NE(status_as("ann", pair.b, {"DELETE", "/api/queues/orders.eu::payroll"}), 200);

  EXPECT_EQ(run_as("ann", {"send", "orders.eu", "hello", "--url", pair.urls()}).status, 0);
  EXPECT_THAT(run_as("ann", {"send", "payroll", "x", "--url", pair.urls()}).err, HasSubstr("may not send"));
  EXPECT_EQ(run_baton({"receive", "orders.eu", "--url", pair.urls()}).status, 1);
  EXPECT_EQ(run_as("ann", {"receive", "orders.eu", "--count", "1", "--url", pair.urls()}).out, "hello\n");

  const std::string shown =
      pair.a.log() + pair.b.log() + run_as("root", {"status", "--admin", b, "--json"}).out;
  EXPECT_THAT(shown, Not(HasSubstr("unguessable")));
  EXPECT_THAT(shown, Not(HasSubstr("shared by")));
}

TEST(Security, TheAdminPortRefusesOtherSitesAndForeignHosts) {
  Member member;
  member.start();
  member.wait_until_serving();
  EXPECT_EQ(http(member.admin, {"PUT", "/api/queues/x", {{"Origin", "http://other.example"}}}).status, 403);
  EXPECT_EQ(http(member.admin, {"GET", "/api/status", {{"Host", "other.example"}}}).status, 403);
  EXPECT_EQ(http(member.admin, {"GET", "/health/serving", {{"Host", "other.example"}}}).status, 200);
  EXPECT_EQ(member.get("/api/queues"), nlohmann::json::array());
}

TEST(Security, SighupReloadsUsersAndCertificatesAndKeepsTheOldOnesIfTheNewAreWrong) {
  Member member;
  Authority old_authority;
  Authority new_authority;
  const auto users = member.folder() / "users.toml";
  add_account(users, "ann", {});
  use_certificate(member, old_authority.issue(), old_authority);
  member.set("security.users_file", users).launch();
  const auto status = [&](const std::string& user, const Authority& trusted) {
    return run_as(user, {"status", "--admin", member.admin.text(), "--ca-file", trusted.file()}).status;
  };
  ASSERT_TRUE(eventually([&] { return status("ann", old_authority) == 0; }));
  EXPECT_EQ(status("ann", new_authority), 1);

  add_account(users, "bob", {});
  ASSERT_EQ(member.cli({"user", "remove", "ann"}).status, 0);
  use_certificate(member, new_authority.issue(), new_authority);
  member.process().signal(SIGHUP);
  wait_for_log(member, "reloaded the users");
  EXPECT_EQ(status("bob", new_authority), 0);
  EXPECT_EQ(status("ann", new_authority), 1);

  write_file(users, "broken");
  write_file(member.folder() / "member.key", "broken");
  member.process().signal(SIGHUP);
  wait_for_log(member, "kept the old users");
  EXPECT_THAT(member.log(), HasSubstr("kept the old certificate"));
  EXPECT_EQ(status("bob", new_authority), 0);
}

TEST(Security, APairAndAGatewaySpeakTlsOnEveryPortAndCheckEachOthersCertificates) {
  Authority authority;
  Authority stranger;
  Pair pair;
  Member site("site");
  for (Member* member : {&pair.a, &pair.b, &site}) {
    use_certificate(*member, authority.issue(), authority);
    member->set_toml("tls.member.require_client_certificate", "true");
    member->set_toml("tls.gateway.require_client_certificate", "true");
  }
  use_certificate(pair.b, stranger.issue(), authority);
  for (Member* member : {&pair.a, &pair.b, &site}) member->launch();
  wait_for_log(pair.a, "certificate");
  EXPECT_NE(pair.a.cli_json({"status"})["state"], "live");

  use_certificate(pair.b, authority.issue(), authority);
  pair.b.process().signal(SIGHUP);
  ASSERT_EQ(pair.b.cli({"status", "--wait", "in-sync"}).status, 0);
  ASSERT_EQ(site.cli({"status", "--wait", "live"}).status, 0);
  ASSERT_EQ(pair.b.cli({"gateway", "create", "out", "--receiver", site.gateway.text(), "--address", "orders"})
                .status,
            0);

  const auto over_tls = [&](const Member& member, Words arguments) {
    arguments.insert(arguments.end(),
                     {"--url", "amqps://" + member.amqp.text(), "--ca-file", authority.file()});
    return run_baton(arguments);
  };
  EXPECT_EQ(over_tls(pair.a, {"send", "orders", "sealed"}).status, 0);
  EXPECT_EQ(over_tls(site, {"receive", "orders", "--count", "1", "--wait", "60s"}).out, "sealed\n");
  EXPECT_THAT(run_baton({"status", "--admin", pair.a.admin.text()}).err,
              HasSubstr("if its admin port uses TLS"));
}

}  // namespace
}  // namespace baton::test
