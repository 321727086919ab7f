#include "config/reload.h"

#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "base/error.h"
#include "base/parse.h"
#include "tests/support/process.h"

namespace baton::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Settings member_that_has(const std::string& more, const std::string& port = "127.0.0.1:7450") {
  return parse_settings(
      "listen.member = '" + port + "'\nha.group = 'g'\nha.role = 'primary'\nha.zookeeper = 'zk'\n" + more,
      "/etc/baton/a.toml");
}

TEST(Reload, AppliesWhatCanChangeAndNamesTheRestUntilItIsPutBack) {
  const Settings start =
      member_that_has("ha.secret = 'one'\nlimits.max_links = 5\njournal.log_retention = '1MiB'");
  const Settings edited = member_that_has(
      "ha.secret = 'two'\nha.old_secret = 'one'\nha.failure_timeout = '5s'\nqueues.max_deliveries = 3\nname "
      "= 'x'");
  const Reload first = reload(start, edited);
  EXPECT_THAT(first.applied,
              ElementsAre("ha.secret", "ha.old_secret", "limits.max_links", "queues.max_deliveries"));
  EXPECT_THAT(first.needs_restart, ElementsAre("ha.failure_timeout", "journal.log_retention", "name"));
  EXPECT_EQ(first.settings.ha->secrets(), Secrets("two", "one"));
  EXPECT_EQ(first.settings.broker.limits.max_links, Limits{}.max_links);
  EXPECT_EQ(first.settings.ha->failure_timeout, 2s);
  EXPECT_EQ(first.settings.name, start.name);

  const Reload second = reload(first.settings, edited);
  EXPECT_THAT(second.applied, IsEmpty());
  EXPECT_EQ(second.needs_restart, first.needs_restart);
  const Reload back = reload(second.settings, start);
  EXPECT_THAT(back.needs_restart, IsEmpty());
  EXPECT_TRUE(back.settings == start);
}

TEST(Reload, AValueThatIsOnlyWrittenDifferentlyIsNoChange) {
  const Reload result =
      reload(member_that_has("ha.session_timeout = '3s'\nha.secret = 's'"),
             member_that_has("ha.session_timeout = '3000ms' # same\nha.failure_timeout = '2s'\n"
                             "ha.secret = 's'\nha.old_secret = 's'\n[log]"));
  EXPECT_THAT(result.applied, IsEmpty());
  EXPECT_THAT(result.needs_restart, IsEmpty());
}

TEST(Reload, NoticesANewContentOfASecretsFile) {
  const test::TempDir folder;
  const auto with_content = [&](const char* content) {
    test::write_file(folder / "secret", content);
    return parse_settings("gateway.secret_file = 'secret'", folder / "a.toml");
  };
  const Settings start = with_content("one\n");
  EXPECT_THAT(reload(start, with_content("\xef\xbb\xbfone \r\n")).applied, IsEmpty());
  const Reload result = reload(start, with_content("two\n"));
  EXPECT_THAT(result.applied, ElementsAre("gateway.secret"));
  EXPECT_THAT(result.needs_restart, IsEmpty());
}

TEST(Reload, JoiningOrLeavingAGroupWaitsWithAllItsKeys) {
  const Settings alone = parse_settings("listen.member = '127.0.0.1:7450'", "/etc/baton/a.toml");
  const Settings member = member_that_has("ha.failback = false");
  for (const Reload& result : {reload(alone, member), reload(member, alone)}) {
    EXPECT_THAT(result.applied, IsEmpty());
    EXPECT_THAT(result.needs_restart, ElementsAre("ha.failback", "ha.group", "ha.role", "ha.zookeeper"));
  }
}

TEST(Reload, NeverOpensAPortBeyondLoopbackToAnyone) {
  const Settings open = member_that_has("ha.secret = 's'", "0.0.0.0:7450");
  EXPECT_THAT([&] { reload(open, member_that_has("")); },
              testing::ThrowsMessage<UsageError>(HasSubstr("ha.secret")));
  const std::string from_none = "ha.secret = 's'\nha.old_secret = ''";
  EXPECT_THROW(reload(open, member_that_has(from_none)), UsageError);
  EXPECT_THAT([&] { member_that_has(from_none, "0.0.0.0:7450"); },
              testing::ThrowsMessage<UsageError>(HasSubstr(":6: ha.old_secret: listen.member is open")));
}

TEST(Reload, TheManualListsExactlyTheKeysThatCanChange) {
  const std::string page = test::read_file(test::source_file("docs/settings.md"));
  const auto start = page.find("## Changing settings while running");
  std::set<std::string> listed;
  const std::regex word("`([a-z_]+)`");
  for (const std::string& line : split(page.substr(start, page.find("\n## ", start) - start), '\n')) {
    if (!line.starts_with("| `[")) continue;
    const std::string table = line.substr(4, line.find(']') - 4);
    const std::string keys = split(line, '|').at(2);
    for (std::sregex_iterator key(keys.begin(), keys.end(), word); key != std::sregex_iterator(); ++key)
      listed.insert(table + "." + key->str(1));
  }
  for (const PolicyField& field : policy_fields())
    if (!field.is_for_addresses()) listed.insert("queues." + std::string(field.name));
  EXPECT_THAT(changeable_keys(), testing::UnorderedElementsAreArray(listed));
}

}  // namespace
}  // namespace baton::config
