#include "broker/access/user_directory.h"

#include <gmock/gmock.h>

#include <vector>

#include "net/event_loop.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace baton {
namespace {

// Real hashes, checked on one thread so that their order shows. Each user's password is "NAME's".
class UserDirectoryTest : public testing::Test {
 protected:
  static const config::Users& two_users() {
    static const config::Users both{{"ann", {config::hash_password("ann's")}},
                                    {"bob", {config::hash_password("bob's")}}};
    return both;
  }

  std::filesystem::path users_file() {
    config::save_users(folder / "users.toml", two_users());
    return folder / "users.toml";
  }

  void start(const std::string& user, const std::string& password, LoginPort port = LoginPort::kClients,
             const std::string& source = "client") {
    clients.push_back(users.log_in(port, {user, password, source},
                                   [this, user](Login login) { answers.emplace_back(user, login); }));
  }

  void await(const std::function<bool()>& condition) {
    ASSERT_TRUE(loop.run_until(condition, test::kPatience));
  }

  // Stops right after the check has started, and before its result can be handled.
  void await_running_check() {
    await([this] { return users.statistics().waiting > 0; });
  }

  Login answer_for(const std::string& user) {
    const auto find = [&] { return std::ranges::find(answers, user, &Answer::first); };
    await([&] { return find() != answers.end(); });
    const Login login = answers.at(find() - answers.begin()).second;
    answers.erase(find());
    return login;
  }

  Login log_in(const std::string& user, const std::string& password, LoginPort port = LoginPort::kClients) {
    start(user, password, port);
    return answer_for(user);
  }

  [[nodiscard]] std::uint64_t checks() const {
    return users.statistics().right_passwords + users.statistics().wrong_passwords;
  }

  using Answer = std::pair<std::string, Login>;
  const test::TempDir folder;
  net::EventLoop loop;
  UserDirectory users{loop, users_file(), 1};
  std::vector<Handle> clients;
  std::vector<Answer> answers;
};

TEST_F(UserDirectoryTest, ACheckCountsThoughItsClientHasGone) {
  start("ann", "ann's");
  start("bob", "bob's");
  await_running_check();
  clients.clear();
  await([&] { return checks() == 2; });
  EXPECT_EQ(log_in("ann", "ann's"), Login::kAccepted);
  EXPECT_EQ(log_in("bob", "bob's", LoginPort::kAdmin), Login::kAccepted);
  EXPECT_EQ(checks(), 2);
}

TEST_F(UserDirectoryTest, ManyClientsOfOneUserNeedOneCheck) {
  for (int i = 0; i < 500; ++i) start("ann", "ann's", LoginPort::kClients, std::to_string(i % 50));
  await([&] { return answers.size() == 500; });
  EXPECT_THAT(answers, testing::Each(Answer("ann", Login::kAccepted)));
  EXPECT_EQ(checks(), 1);
}

TEST_F(UserDirectoryTest, EveryRefusalCostsOneCheckWhetherOrNotTheUserExists) {
  ASSERT_EQ(log_in("ann", "ann's"), Login::kAccepted);
  EXPECT_EQ(log_in("ann", "bob's"), Login::kRefused);
  EXPECT_EQ(log_in("bob", "ann's"), Login::kRefused);
  // One of these two matches the hash that stands in for the unknown user.
  EXPECT_EQ(log_in("nobody", "ann's"), Login::kRefused);
  EXPECT_EQ(log_in("nobody", "bob's"), Login::kRefused);
  EXPECT_EQ(users.statistics().wrong_passwords, 4);
}

TEST_F(UserDirectoryTest, AFloodOnEitherPortKeepsOutNeitherKnownPasswordsNorOtherSources) {
  ASSERT_EQ(log_in("ann", "ann's"), Login::kAccepted);
  for (const auto& [port, limit] : {std::pair(LoginPort::kClients, UserDirectory::kMaxWaitingClientLogins),
                                    {LoginPort::kAdmin, UserDirectory::kMaxWaitingAdminLogins}}) {
    for (std::size_t i = 0; i < 2 * limit; ++i) start("root", std::to_string(i), port);
    EXPECT_EQ(log_in("ann", "ann's", port), Login::kAccepted);
  }
  const std::uint64_t before = checks();
  start("bob", "bob's", LoginPort::kClients, "elsewhere");
  EXPECT_EQ(answer_for("bob"), Login::kAccepted);
  EXPECT_LE(checks() - before, 5);
  EXPECT_GT(users.statistics().turned_away, 0);
}

TEST_F(UserDirectoryTest, AnOperatorDoesNotWaitBehindTheClients) {
  for (int i = 0; i < 20; ++i)
    start("client" + std::to_string(i), "x", LoginPort::kClients, std::to_string(i));
  EXPECT_EQ(log_in("ann", "ann's", LoginPort::kAdmin), Login::kAccepted);
  EXPECT_LE(checks(), 3);
}

TEST_F(UserDirectoryTest, AReloadForgetsOnlyThePasswordsThatChanged) {
  ASSERT_EQ(log_in("ann", "ann's"), Login::kAccepted);
  ASSERT_EQ(log_in("bob", "bob's"), Login::kAccepted);
  config::Users changed = two_users();
  changed["bob"].password_hash = config::hash_password("new");
  start("bob", "bob's");
  users.replace(changed);
  EXPECT_EQ(answer_for("bob"), Login::kRefused);
  EXPECT_EQ(log_in("ann", "ann's"), Login::kAccepted);
  EXPECT_EQ(checks(), 3);
}

TEST_F(UserDirectoryTest, ACheckThatRunsDuringAReloadIsJudgedByTheNewUsers) {
  config::Users changed = two_users();
  changed["cy"] = changed["bob"];
  start("cy", "bob's");
  await_running_check();
  users.replace(changed);
  EXPECT_EQ(answer_for("cy"), Login::kAccepted);

  start("ann", "ann's");
  await_running_check();
  users.replace(config::Users{});
  EXPECT_EQ(answer_for("ann"), Login::kRefused);
}

}  // namespace
}  // namespace baton
