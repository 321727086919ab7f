#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/text.h"
#include "config/users.h"
#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/socket.h"

namespace baton::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Each user's password is "NAME's secret".
class AdminSession : public testing::Test {
 protected:
  AdminSession() { config::save_users(folder / "users.toml", users); }

  void start(Member& member) const { member.set("security.users_file", folder / "users.toml").launch(); }
  static void wait_until_ready(const Member& member) {
    wait_until("it is ready", [&] { return http_get(member.admin, "/health/ready").status == 200; });
  }

  static HttpResponse log_in(const Member& member, const std::string& user,
                             const std::string& password = "") {
    const nlohmann::json body{{"user", user}, {"password", password.empty() ? user + "'s secret" : password}};
    return http(member.admin, {"POST", "/api/session", {}, body.dump()});
  }
  static std::string token_of(const Member& member, const std::string& user) {
    return nlohmann::json::parse(log_in(member, user).body).at("token");
  }
  static HttpResponse with(const std::string& token, const Member& member,
                           HttpRequest request = {"GET", "/api/session"}) {
    request.headers["Authorization"] = "Bearer " + token;
    return http(member.admin, std::move(request));
  }

  TempDir folder;
  config::Users users{{"root", {config::hash_password("root's secret"), config::Rights::all()}},
                      {"ann", {config::hash_password("ann's secret")}}};
};

TEST_F(AdminSession, ATokenStandsForItsUserUntilTheLogout) {
  Member member;
  start(member);
  wait_until_ready(member);
  EXPECT_EQ(http_get(member.admin, "/").status, 200);
  EXPECT_EQ(http(member.admin, {"GET", "/", {{"Host", "other.example"}}}).status, 403);
  EXPECT_TRUE(http_get(member.admin, "/api/session").headers.contains("www-authenticate"));
  const HttpResponse from_page = http(member.admin, {"GET", "/api/session", {{"X-Requested-With", "fetch"}}});
  EXPECT_EQ(from_page.status, 401);
  EXPECT_FALSE(from_page.headers.contains("www-authenticate"));
  EXPECT_EQ(log_in(member, "ann", "root's secret").status, 401);
  EXPECT_EQ(http(member.admin, {"POST", "/api/session?user=ann&password=ann's+secret"}).status, 400);
  EXPECT_EQ(http(member.admin, {"POST",
                                "/api/session",
                                {{"Origin", "http://other.example"}},
                                R"({"user": "ann", "password": "ann's secret"})"})
                .status,
            403);

  const std::string token = token_of(member, "ann");
  EXPECT_EQ(with(token, member).body, "{\"user\":\"ann\",\"logins\":true,\"administers\":false}\n");
  EXPECT_THAT(with(token_of(member, "root"), member).body, HasSubstr(R"("administers":true)"));
  EXPECT_EQ(with(token, member, {"PUT", "/api/queues/orders"}).status, 403);
  const Socket events = Socket::connect(member.admin);
  ASSERT_TRUE(events.write("GET /api/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token +
                           "\r\n\r\n"));
  EXPECT_THAT(events.read(kPatience).value_or(""), HasSubstr("200 OK"));

  EXPECT_EQ(with(token, member, {"DELETE", "/api/session"}).status, 200);
  EXPECT_EQ(with(token, member).status, 401);
  EXPECT_TRUE(events.read_to_end(kPatience));
  for (const char* line :
       {"refused the login of ann from", "accepted the login of ann from", "logout of ann from"})
    EXPECT_THAT(member.log(), HasSubstr(line));
  EXPECT_THAT(member.log(), Not(HasSubstr("secret")));
  EXPECT_THAT(member.log(), Not(HasSubstr(token)));
}

TEST_F(AdminSession, ATokenEndsWithItsPasswordOrItsUser) {
  Member member;
  start(member);
  wait_until_ready(member);
  const std::string root = token_of(member, "root");
  const std::string ann = token_of(member, "ann");
  users["ann"].password_hash = config::hash_password("another");
  config::save_users(folder / "users.toml", users);
  member.process().signal(SIGHUP);
  wait_until("ann's token ends", [&] { return with(ann, member).status == 401; });

  // The first login replaces a hash from Artemis, which is no change of the password.
  const std::string imported =
      fmt::format("ENC(1:00:{})", upper_hex(pbkdf2_sha1("bob's secret", {"\0", 1}, 1, 64)));
  ASSERT_EQ(
      with(root, member, {"PUT", "/api/users/bob", {}, nlohmann::json{{"password_hash", imported}}.dump()})
          .status,
      200);
  const std::string bob = token_of(member, "bob");
  wait_until("the hash is replaced", [&] {
    return with(root, member, {"GET", "/api/users"}).body.find("argon2id") != std::string::npos;
  });
  EXPECT_EQ(with(bob, member).status, 200);
  ASSERT_EQ(with(root, member, {"DELETE", "/api/users/bob"}).status, 200);
  EXPECT_EQ(with(bob, member).status, 401);
  EXPECT_THAT(member.log(), Not(HasSubstr(imported)));
}

TEST_F(AdminSession, WithoutAUsersFileEveryoneAdministers) {
  Member member;
  member.start();
  EXPECT_EQ(member.get("/api/session"),
            (nlohmann::json{{"user", nullptr}, {"logins", false}, {"administers", true}}));
  EXPECT_EQ(log_in(member, "ann").status, 409);
}

TEST_F(AdminSession, BothMembersLogAForwardedCommandAndATokenOutlastsAFailover) {
  Pair pair;
  for (Member* member : pair.members()) start(*member);
  for (const Member* member : pair.members()) wait_until_ready(*member);
  const std::string root = token_of(pair.b, "root");
  EXPECT_EQ(with(root, pair.a).status, 401);
  ASSERT_EQ(
      with(root, pair.b, {"PUT", "/api/queues/orders?max_messages=5", {}, R"({"max_bytes": "1GiB"})"}).status,
      200);
  const std::string rest =
      ": PUT /api/queues/orders max_messages=5 max_bytes=1GiB -> done name=orders created=true";
  EXPECT_THAT(pair.b.log(), ContainsRegex("command from root at 127.0.0.1:[0-9]+" + rest));
  EXPECT_THAT(pair.a.log(), ContainsRegex("command from root at 127.0.0.1:[0-9]+ through member b" + rest));

  const nlohmann::json account{{"password_hash", config::hash_password("bob's secret")}};
  ASSERT_EQ(with(root, pair.b, {"PUT", "/api/users/bob", {}, account.dump()}).status, 200);
  wait_until("the backup knows bob", [&] { return log_in(pair.b, "bob").status == 200; });
  const std::string bob = token_of(pair.b, "bob");
  pair.a.kill();
  pair.b.wait_until_serving();
  EXPECT_EQ(with(bob, pair.b).status, 200);
  EXPECT_THAT(pair.a.log() + pair.b.log(), Not(HasSubstr("$argon2")));
}

}  // namespace
}  // namespace baton::test
