#include "config/users.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "tests/support/temp_dir.h"

namespace baton::config {
namespace {

TEST(Rights, GoByWholeWords) {
  const Rights rights{.send = {"orders.*", "audit.#"}, .receive = {"#.done"}, .administer = {"*", "*.#"}};
  EXPECT_TRUE(rights.allows(Right::kSend, "orders.eu"));
  EXPECT_TRUE(rights.allows(Right::kSend, "audit"));
  EXPECT_TRUE(rights.allows(Right::kReceive, "a.b.done"));
  for (const char* address : {"orders", "orders.eu.x", "ordersx.eu", "auditor", "x.done"})
    EXPECT_FALSE(rights.allows(Right::kSend, address)) << address;
  EXPECT_FALSE(rights.allows(Right::kSend, "orders.#"));
  EXPECT_FALSE(rights.allows(Right::kAdminister, "#"));
  EXPECT_NE(pattern_problem("orders*"), "");
}

TEST(Users, AreSavedAndLoadedWholeInAPrivateFile) {
  const test::TempDir folder;
  const std::string name = R"(o'bri.en"\é)";
  save_users(folder / "users.toml", {{name, {hash_password("right"), {.send = {"a\"b.#"}}}}});
  const User user = load_users(folder / "users.toml").at(name);
  EXPECT_THAT(user.rights.send, testing::ElementsAre("a\"b.#"));
  EXPECT_TRUE(password_matches(user.password_hash, "right"));
  EXPECT_FALSE(password_matches(user.password_hash, "wrong"));
  EXPECT_NE(user.password_hash, hash_password("right"));

  using std::filesystem::perms;
  EXPECT_EQ(status(folder / "users.toml").permissions(), perms::owner_read | perms::owner_write);
  permissions(folder / "users.toml", perms::owner_all | perms::group_read);
  save_users(folder / "users.toml", {});
  EXPECT_EQ(status(folder / "users.toml").permissions(), perms::owner_all | perms::group_read);
}

TEST(Users, AHashOfAnEarlierReleaseMatchesAndNewOnesCostTheSame) {
  const std::string costs = "$argon2id$v=19$m=19456,t=2,p=1$";
  const std::string earlier = costs + "yCwFKg4nv4kB8asXUKhVjA$D/pG31X8tHLMHaV/9UDcmsM31d0vkSyTNSlQ+JPuYOY";
  EXPECT_TRUE(password_matches(earlier, "released"));
  EXPECT_THAT(hash_password("x"),
              testing::AllOf(testing::StartsWith(costs), testing::SizeIs(earlier.size())));
}

TEST(Users, AHashOfTheOlderVersionOfArgon2LoadsAndMatches) {
  const test::TempDir folder;
  test::write_file(folder / "users.toml",
                   "[users.ann]\npassword_hash = '$argon2id$v=16$m=19456,t=2,p=1$MDEyMzQ1Njc4OWFiY2RlZg$"
                   "VBwYhBpC35FKYrWFuq2deDCbKxgCkgcBkJzw4KazodI'");
  const User user = load_users(folder / "users.toml").at("ann");
  EXPECT_TRUE(password_matches(user.password_hash, "released"));
  EXPECT_FALSE(password_matches(user.password_hash, "wrong"));
}

TEST(Users, APlainPasswordACutHashOrANewerFormatIsRefused) {
  const test::TempDir folder;
  const auto complaint = [&](const std::string& text) -> std::string {
    test::write_file(folder / "users.toml", text);
    try {
      return std::to_string(load_users(folder / "users.toml").size());
    } catch (const UsageError& error) {
      return error.what();
    }
  };
  EXPECT_THAT(
      complaint("[users.ann]\npassword_hash = 'plain'"),
      testing::EndsWith(
          ":2: users.ann.password_hash: expected a whole Argon2id hash, as `baton user add` writes it"));
  EXPECT_THAT(complaint("[users.ann]\npassword_hash = '" + hash_password("x").substr(0, 80) + "'"),
              testing::HasSubstr("expected a whole"));
  EXPECT_THAT(complaint("format = 2\nnew = true"), testing::HasSubstr("has format 2"));
}

}  // namespace
}  // namespace baton::config
