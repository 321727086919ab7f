#include "broker/access/login_tokens.h"

#include <gtest/gtest.h>

#include <vector>

namespace baton {
namespace {

TEST(LoginTokens, ATokenHoldsForTwelveHoursOrUntilItIsEnded) {
  LoginTokens tokens;
  const Instant start;
  const std::string first = tokens.issue({"ann"}, start);
  const std::string second = tokens.issue({"ann"}, start);
  EXPECT_EQ(tokens.user_of(first, start + 12h - 1s), "ann");
  EXPECT_EQ(tokens.user_of(first, start + 12h), std::nullopt);
  EXPECT_EQ(tokens.user_of("", start), std::nullopt);
  tokens.end(first);
  EXPECT_EQ(tokens.user_of(first, start), std::nullopt);
  EXPECT_EQ(tokens.user_of(second, start), "ann");
}

TEST(LoginTokens, AUserWhoKeepsLoggingInLosesOnlyTheirOwnOldestTokens) {
  LoginTokens tokens;
  const std::string others = tokens.issue({"bob"}, {});
  std::vector<std::string> own(LoginTokens::kMaxForOneUser + 1);
  for (std::string& token : own) token = tokens.issue({"ann"}, {});
  EXPECT_EQ(tokens.user_of(own[0], {}), std::nullopt);
  EXPECT_EQ(tokens.user_of(own[1], {}), "ann");
  EXPECT_EQ(tokens.user_of(others, {}), "bob");
}

TEST(LoginTokens, AtTheLimitInAllTheUsersWithTheMostLoseOne) {
  LoginTokens tokens;
  const std::string only = tokens.issue({"bob"}, {});
  std::vector<std::string> many(LoginTokens::kMaxInAll);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = tokens.issue({std::to_string(i / 2)}, {});
  EXPECT_EQ(tokens.user_of(only, {}), "bob");
  EXPECT_EQ(tokens.user_of(many[0], {}), std::nullopt);
  EXPECT_EQ(tokens.user_of(many[1], {}), "0");
}

}  // namespace
}  // namespace baton
