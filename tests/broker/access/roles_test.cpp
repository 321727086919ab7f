#include "broker/access/roles.h"

#include <gtest/gtest.h>

#include "config/users.h"

namespace baton {
namespace {

using config::Right;

TEST(Roles, ANarrowerPatternTakesThePlaceOfAWiderOne) {
  const std::vector<std::string> apps{"apps"};
  const Roles roles({{{"ann", {.roles = {"other", "apps"}}}},
                     {{"#", {apps, apps, {}, apps}}, {"pay.#", {apps}}, {"pay.open", {{{}, apps}}}}});
  EXPECT_TRUE(roles.allow("ann", Right::kReceive, "orders"));
  EXPECT_TRUE(roles.allow("ann", Right::kCreateByUse, "orders"));
  EXPECT_FALSE(roles.allow("ann", Right::kBrowse, "orders"));
  EXPECT_FALSE(roles.allow("ann", Right::kUnsubscribe, "orders"));
  EXPECT_FALSE(roles.allow("ann", Right::kReceive, "pay.roll"));
  EXPECT_TRUE(roles.allow("ann", Right::kReceive, "pay.open"));
  EXPECT_FALSE(roles.allow("ann", Right::kSend, "pay.open"));
  EXPECT_FALSE(roles.allow("bob", Right::kSend, "orders"));

  EXPECT_TRUE(roles.allow("ann", Right::kReceive, "orders.*"));
  for (const char* reaching_pay : {"#", "*.roll", "#.roll", "pay.*"})
    EXPECT_FALSE(roles.allow("ann", Right::kReceive, reaching_pay)) << reaching_pay;
}

TEST(Roles, ACertificateMatchesHoweverItsSubjectIsSpaced) {
  const Roles roles({{{"ann", {.certificate = "CN=Ann\\, Ltd, o = x"}}, {"bob", {}}}});
  EXPECT_EQ(roles.user_of_certificate("CN=Ann\\, Ltd,O=x"), "ann");
  for (const char* other : {"CN=ann\\, Ltd,O=x", "CN=Ann\\,Ltd,O=x", "CN=Ann\\, Ltd", ""})
    EXPECT_EQ(roles.user_of_certificate(other), "") << other;
}

// The second test vector of RFC 6070.
TEST(Roles, ArtemissHashIsPbkdf2) {
  const std::string hash = "ENC(2:73616C74:EA6C014DC72D6F8CCD1ED92ACE1D41F0D8DE8957)";
  EXPECT_TRUE(config::password_matches(hash, "password"));
  EXPECT_FALSE(config::password_matches(hash, "Password"));
  EXPECT_FALSE(config::is_password_hash("ENC(2:73616C74:EA6C)"));
}

TEST(Patterns, TwoOverlapIfSomeShortAddressMatchesBoth) {
  const auto all_of = [](const std::vector<std::string>& words, int longest) {
    std::vector<std::string> all = words;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (std::ssize(words_of(all[i])) == longest) continue;
      for (const std::string& word : words) all.push_back(all[i] + "." + word);
    }
    return all;
  };
  const auto addresses = all_of({"a", "b"}, 5);
  const auto patterns = all_of({"a", "b", "*", "#"}, 3);
  for (const std::string& one : patterns) {
    for (const std::string& other : patterns) {
      const auto in_both = [&](const std::string& address) {
        return matches_pattern(one, address) && matches_pattern(other, address);
      };
      ASSERT_EQ(patterns_overlap(one, other), std::ranges::any_of(addresses, in_both)) << one << " " << other;
      ASSERT_EQ(is_more_specific(one, other) || is_more_specific(other, one), one != other);
    }
  }
}

}  // namespace
}  // namespace baton
