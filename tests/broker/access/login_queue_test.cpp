#include "broker/access/login_queue.h"

#include <gmock/gmock.h>

#include <map>
#include <vector>

namespace baton {
namespace {

using testing::ElementsAre;
using testing::Pair;

// A login is written "source user password". The password "right" is the right one for everybody.
class LoginQueueTest : public testing::Test {
 protected:
  static constexpr std::size_t kLimit = 5;

  void add(const std::string& source, const std::string& user, const std::string& password = "right") {
    const std::string name = source + " " + user + " " + password;
    clients[name] = queue.add({{user, password, source}, password},
                              [this, name](Login login) { answers.emplace_back(name, login); });
  }

  // Runs checks one by one, and returns their users.
  std::vector<std::string> run(std::size_t checks = 100) {
    std::vector<std::string> users;
    while (users.size() < checks) {
      const auto check = queue.start_next(now);
      if (!check) break;
      users.push_back(check->request.user);
      queue.finish(*check, check->request.password == "right" ? Login::kAccepted : Login::kRefused);
    }
    return users;
  }

  Instant now;
  LoginQueue queue{kLimit};
  std::map<std::string, Handle> clients;
  std::vector<std::pair<std::string, Login>> answers;
};

TEST_F(LoginQueueTest, LoginsWithOneUserAndPasswordShareACheckEvenOnceItRuns) {
  add("a", "ann");
  add("b", "ann");
  const auto check = queue.start_next(now);
  add("c", "ann");
  EXPECT_FALSE(queue.start_next(now));
  add("c", "ann", "wrong");
  queue.finish(check.value(), Login::kAccepted);
  EXPECT_THAT(answers,
              ElementsAre(Pair("a ann right", Login::kAccepted), Pair("b ann right", Login::kAccepted),
                          Pair("c ann right", Login::kAccepted)));
  EXPECT_EQ(queue.waiting_logins(), 1);
}

TEST_F(LoginQueueTest, SourcesTakeTurns) {
  for (const char* user : {"a1", "a2", "a3"}) add("a", user);
  for (const char* user : {"b1", "b2"}) add("b", user);
  EXPECT_THAT(run(), ElementsAre("a1", "b1", "a2", "b2", "a3"));
}

TEST_F(LoginQueueTest, ASourceWithAWrongPasswordWaitsForTheOthers) {
  for (const char* user : {"x1", "x2"}) add("flood", user, "wrong");
  for (const char* user : {"b1", "b2", "b3"}) add("b", user);
  EXPECT_THAT(run(), ElementsAre("x1", "b1", "b2", "b3", "x2"));
}

TEST_F(LoginQueueTest, GuessesAtOneUserWaitForTheOtherUsersOfTheirSource) {
  for (const char* guess : {"1", "2"}) add("nat", "root", guess);
  EXPECT_THAT(run(1), ElementsAre("root"));
  add("nat", "root", "3");
  add("nat", "ann");
  EXPECT_THAT(run(), ElementsAre("ann", "root", "root"));
}

TEST_F(LoginQueueTest, RefusalsAreForgotten) {
  add("a", "ann", "wrong");
  run();
  add("a", "ann");
  add("b", "bob");
  now += LoginQueue::kRefusalPeriod;
  EXPECT_THAT(run(), ElementsAre("ann", "bob"));
}

TEST_F(LoginQueueTest, ACheckWhoseClientHasGoneRunsLastUnlessTheClientReturns) {
  for (const char* user : {"gone", "returns", "stays"}) add("a", user);
  clients.erase("a gone right");
  clients.erase("a returns right");
  add("a", "returns");
  EXPECT_THAT(run(), ElementsAre("returns", "stays", "gone"));
  EXPECT_EQ(answers.size(), 2);
}

TEST_F(LoginQueueTest, AtTheLimitTheSourceWithMostLoginsLosesItsOldest) {
  add("b", "bob");
  for (int i = 1; i <= 5; ++i) add("flood", "x" + std::to_string(i), "wrong");
  add("c", "cy");
  EXPECT_THAT(answers,
              ElementsAre(Pair("flood x1 wrong", Login::kBusy), Pair("flood x2 wrong", Login::kBusy)));
  EXPECT_EQ(queue.waiting_logins(), kLimit);
}

TEST_F(LoginQueueTest, ALoginThatWasTurnedAwayHasItsPlaceWhenItReturns) {
  add("nat", "ann");
  for (int i = 1; i <= 5; ++i) add("nat", "x" + std::to_string(i), "wrong");
  ASSERT_THAT(answers, ElementsAre(Pair("nat ann right", Login::kBusy)));
  add("nat", "ann");
  EXPECT_THAT(run(1), ElementsAre("ann"));
}

TEST_F(LoginQueueTest, ChecksWithoutAClientAreLimitedAtTheCostOfTheSourceWithMost) {
  add("b", "bob");
  for (int i = 1; i <= 50; ++i) {
    clients.clear();
    add("flood", "x" + std::to_string(i), "wrong");
  }
  clients.clear();
  EXPECT_THAT(run(), ElementsAre("bob", "x47", "x48", "x49", "x50"));
}

TEST_F(LoginQueueTest, ACheckThatIsPutBackRunsAgain) {
  add("a", "ann");
  add("b", "ann");
  const auto check = queue.start_next(now);
  clients.erase("a ann right");
  queue.put_back(check.value());
  EXPECT_THAT(run(), ElementsAre("ann"));
  EXPECT_THAT(answers, ElementsAre(Pair("b ann right", Login::kAccepted)));
}

TEST(LoginSource, IsTheAddressOrItsIpv6Network) {
  EXPECT_EQ(source_of({"192.0.2.1", 1}), source_of({"192.0.2.1", 2}));
  EXPECT_NE(source_of({"192.0.2.1", 1}), source_of({"192.0.2.2", 1}));
  EXPECT_NE(source_of({"::ffff:192.0.2.1", 1}), source_of({"::ffff:192.0.2.2", 1}));
  EXPECT_EQ(source_of({"2001:db8:0:1:2:3:4:5", 1}), "2001:db8:0:1::");
}

}  // namespace
}  // namespace baton
