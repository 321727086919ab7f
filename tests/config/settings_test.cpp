#include "config/settings.h"

#include <gmock/gmock.h>

#include <regex>

#include "base/error.h"
#include "config/available_memory.h"
#include "config/text_file.h"
#include "tests/support/process.h"

namespace baton::config {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kMember = R"(name = "a"
[listen]
member = "127.0.0.1:7450"
[ha]
group = "orders"
role = "primary"
zookeeper = "127.0.0.1:2181"
)";

Settings settings_of(const std::string& text) { return parse_settings(text, "/etc/baton/a.toml"); }

std::string complaint_about(const std::string& text) {
  try {
    settings_of(text);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

std::string member_with(const std::string& from, const std::string& to) {
  std::string text = kMember;
  return text.replace(text.find(from), from.size(), to);
}

TEST(Settings, WithoutKeysItIsAStandaloneBrokerOnLoopback) {
  const Settings settings = settings_of("");
  EXPECT_FALSE(settings.ha);
  EXPECT_EQ(settings.data_dir, "/etc/baton/baton-data");
  EXPECT_EQ(settings.listen.amqp->text(), "127.0.0.1:5672");
  EXPECT_EQ(settings.listen.admin->text(), "127.0.0.1:8161");
}

TEST(Settings, OnlyNamedListenersOpenAndAStandaloneBrokerIgnoresTheMemberPort) {
  const Settings settings = settings_of(
      "[listen]\namqp = '127.0.0.1:1'\nmember = '0.0.0.0:2'\n[advertise]\nmember = 'a.example:2'");
  EXPECT_TRUE(settings.listen.amqp);
  EXPECT_FALSE(settings.listen.admin);
  EXPECT_FALSE(settings.listen.member);
}

TEST(Settings, ReadsAMemberAsPeopleTypeIt) {
  const Settings settings = settings_of(R"(data_dir = "../data/a"
[listen]
member = "0.0.0.0:7450"
[advertise]
member = "a.example:7450"
[ha]
group = "orders"
role = "BACKUP"
zookeeper = "zk1, zk2:2182 /apps/baton/"
peers = ["a.example:7450", " b.example:7450"]
secret = "s"
failure_timeout = "1.5 s"
failback = false
[queues]
max_bytes = "1GiB"
dead_letter_queue = ""
[limits]
max_message_size = 1000
)");
  EXPECT_EQ(settings.data_dir, "/etc/data/a");
  EXPECT_EQ(settings.ha->role, Role::kBackup);
  EXPECT_EQ(settings.ha->zookeeper, "zk1:2181,zk2:2182/apps/baton");
  EXPECT_THAT(settings.ha->peers, testing::ElementsAre(Address{"b.example", 7450}));
  EXPECT_EQ(settings.ha->failure_timeout, 1500ms);
  EXPECT_FALSE(settings.ha->failback);
  EXPECT_EQ(settings.broker.queues.policy.max_bytes, kGiB);
  EXPECT_EQ(settings.broker.queues.policy.dead_letter_queue, "");
  EXPECT_EQ(settings.broker.limits.max_message_size, 1000);
}

TEST(Settings, TheMemoryBudgetIsHalfOfWhatIsAvailableUnlessItIsSet) {
  EXPECT_EQ(settings_of("").broker.limits.max_memory, available_memory() / 2);
  EXPECT_EQ(default_settings().broker.limits.max_memory, available_memory() / 2);
  EXPECT_EQ(settings_of("limits.max_memory = '512MiB'").broker.limits.max_memory, 512 * kMiB);
  EXPECT_THAT(complaint_about("limits.max_memory = '15MiB'"), HasSubstr("it must be at least 16.0 MiB"));
}

TEST(Settings, OnlyALargeMachineHasIoThreadsUnlessTheyAreSet) {
  EXPECT_EQ(default_io_threads(2), 0U);
  EXPECT_EQ(default_io_threads(8), 2U);
  EXPECT_EQ(default_io_threads(96), 4U);
  EXPECT_EQ(settings_of("io_threads = 3").io_threads, 3U);
  EXPECT_THAT(complaint_about("io_threads = 65"), HasSubstr("at most 64"));
}

TEST(Settings, ASizeThatTheMemoryBudgetCannotHoldGetsAWarningIfTheFileSetsIt) {
  const std::string budget = "limits.max_memory = '64MiB'\n";
  EXPECT_THAT(settings_of(budget).warnings, testing::IsEmpty());
  EXPECT_THAT(settings_of(budget + "limits.max_message_size = '16MiB'").warnings, testing::IsEmpty());
  EXPECT_THAT(
      settings_of(budget + "limits.max_message_size = '64MiB'\nlimits.max_transaction_size = '17MiB'\n"
                           "queues.cache_size = '9MiB'")
          .warnings,
      testing::ElementsAre(
          "limits.max_message_size is 64.0 MiB, but a limits.max_memory of 64.0 MiB allows only 16.0 MiB",
          HasSubstr("limits.max_transaction_size"), HasSubstr("queues.cache_size")));
}

TEST(Settings, AWildcardListenerIsAdvertisedUnderTheHostName) {
  const Settings settings = settings_of(member_with("127.0.0.1:7450", "0.0.0.0:7450") + "secret = 's'");
  EXPECT_EQ(settings.advertise.member, (Address{host_name(), 7450}));
}

TEST(Settings, EachMistakeGetsTheFileTheLineTheKeyAndTheRemedy) {
  const std::string member = kMember;
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {member_with("group", "gruop"), R"(/etc/baton/a.toml:5: ha.gruop: unknown key; did you mean "group"?)"},
      {member_with("[ha]", "[HA]"), R"(:4: HA: unknown key; did you mean "ha"?)"},
      {member + "data_dir = 'x'", ":8: ha.data_dir: unknown key; it belongs above the first [table]"},
      {"failback = true", ":1: failback: unknown key; it belongs under [ha]"},
      {member_with("primary", "primry"),
       R"(:6: ha.role: "primry" is not one of primary, backup; did you mean "primary"?)"},
      {member_with("role = \"primary\"\n", ""), ":4: ha.role: [ha] needs this key"},
      {member_with("orders", "a/b"), ":5: ha.group: use up to 100 letters"},
      {member_with("member = ", "amqp = "), ":2: listen.member: a member of a group needs a member port"},
      {member_with("127.0.0.1:2181", "a:1/x,b:1/x"), ":7: ha.zookeeper: a chroot"},
      {member + "failure_timeout = 2", ":8: ha.failure_timeout: expected a duration with its unit"},
      {member + "failure_timeout = 2s", ":8: failure_timeout: put the value in quotes"},
      {member + "failure_timeout = '1ms'", ":8: ha.failure_timeout: it must be at least 50 ms"},
      {member + "failback = 'no'", ":8: ha.failback: expected true or false, but this is text in quotes"},
      {member + "failback = True", ":8: failback: write true or false, in lower case"},
      {member + "peers = ['b']", R"(:8: ha.peers: "b" is not HOST:PORT)"},
      {member + "secret = ''", ":8: ha.secret: it must not be empty"},
      {member + "secret_file = 'absent'", ":8: ha.secret_file: cannot read /etc/baton/absent: No such file"},
      {member + "secret = 'x'\nsecret_file = 'y'", ":9: ha.secret_file: give either secret or secret_file"},
      {member + "role = 'backup'", ":8: Error while parsing key-value pair: cannot redefine"},
      {"name = “a”", ":1: these are typographic quotes"},
      {"name: a", ":1: expected key = value"},
      {"[listen]\namqp = 5672", R"(:2: listen.amqp: expected "HOST:PORT", but this is a bare number)"},
      {"[listen]\namqp = '127.0.0.1:70000'", ":2: listen.amqp: \"127.0.0.1:70000\" is not HOST:PORT"},
      {"[listen]\namqp = '127.0.0.1:1'\nadmin = '127.0.0.1:1'",
       ":3: listen.admin: port 1 is already that of listen.amqp"},
      {"[[ha]]", ":1: ha: expected a [ha] table, but this is a list"},
      {"[limits]\nmax_links = -1", ":2: limits.max_links: it must be at least 1"},
      {"[limits]\nmax_frame_size = '1GiB'", ":2: limits.max_frame_size: it must be at most 16.0 MiB"},
      {"[tls]\ncertificate_file = 'c'", ":1: tls.key_file: the certificate needs its private key"},
      {"[queues]\nexpiry_queue = 'old.#'", ":2: queues.expiry_queue: expected a queue's name"},
      {"[tls]", ":1: tls.certificate_file: [tls] needs this key"},
  };
  for (const auto& [text, complaint] : mistakes) EXPECT_THAT(complaint_about(text), HasSubstr(complaint));
}

TEST(Settings, NoComplaintQuotesASecret) {
  for (const char* line : {"secret = truly-hidden", "secret = \"hidden\\q\"", "secret = 'hidden",
                           "secret hidden", "secret = ['hidden']", "secrt = 'hidden'",
                           "secret: hidden=", "secret \"hidden==\"", "\"hidden=\"", "A1hidden="}) {
    const std::string complaint = complaint_about(std::string(kMember) + line);
    EXPECT_THAT(complaint, HasSubstr("a.toml:8:"));
    EXPECT_THAT(complaint, Not(HasSubstr("hidden")));
  }
}

TEST(Settings, AListenerBeyondLoopbackNeedsAuthenticationOrToBeNamed) {
  const std::string open = "[listen]\namqp = '0.0.0.0:1'\nadmin = 'a.example:2'\n[security]\n";
  EXPECT_THAT(complaint_about(open), HasSubstr(":2: listen.amqp: 0.0.0.0:1 is open beyond this machine"));
  EXPECT_THAT(complaint_about(open + "allow_anonymous = ['amqp']"), HasSubstr(":3: listen.admin"));
  EXPECT_TRUE(settings_of(open + "allow_anonymous = ['amqp', 'admin']").security.anonymous_admin);

  const auto security = settings_of(open + "users_file = 'u'\nallow_anonymous = ['metrics']").security;
  EXPECT_FALSE(security.anonymous_amqp || security.anonymous_admin);
  EXPECT_TRUE(security.anonymous_metrics);

  EXPECT_THAT(complaint_about(member_with("127.0.0.1:7450", "[::]:7450")),
              HasSubstr("ha.secret: listen.member is open"));
  EXPECT_THAT(complaint_about("[listen]\ngateway = '127.0.0.1.example:1'"), HasSubstr("gateway.secret"));
  EXPECT_EQ(complaint_about("[listen]\namqp = '[::1]:1'\nadmin = 'LOCALHOST:2'\ngateway = '127.8.0.1:3'"),
            "accepted");
}

TEST(Settings, EachListenerMayDepartFromTheSharedTls) {
  const auto tls = settings_of(R"([tls]
certificate_file = "c"
key_file = "k"
ca_file = "ca"
admin.enabled = false
amqp.certificate_file = "public"
gateway.require_client_certificate = true
)")
                       .tls;
  EXPECT_FALSE(tls.admin);
  EXPECT_EQ(tls.amqp->certificate_file, "/etc/baton/public");
  EXPECT_FALSE(tls.amqp->require_client_certificate);
  EXPECT_TRUE(tls.gateway->require_client_certificate);

  const auto only_amqp = settings_of("[tls.amqp]\ncertificate_file = 'c'\nkey_file = 'k'").tls;
  EXPECT_TRUE(only_amqp.amqp && !only_amqp.admin && !only_amqp.gateway);
}

TEST(Settings, FilesReadTheSameHoweverTheyWereSaved) {
  const test::TempDir folder;
  const std::string text =
      std::regex_replace(std::string(kMember) + "secret_file = 'secret'\n", std::regex("\n"), "\r\n");
  std::string utf16 = "\xff\xfe";
  for (const char c : text) utf16 += {c, '\0'};
  test::write_file(folder / "secret", "\xef\xbb\xbfshared words\r\n");
  for (const std::string& saved :
       {"\xef\xbb\xbf" + text, utf16, std::regex_replace(text, std::regex("\n"), "")}) {
    test::write_file(folder / "a.toml", saved);
    const Settings settings = load_settings(folder / "a.toml");
    EXPECT_EQ(settings.name, "a");
    EXPECT_EQ(settings.ha->secret, "shared words");
  }
  test::write_file(folder / "a.toml", "");
  EXPECT_THROW(load_settings(folder / "a.toml"), UsageError);
}

TEST(Settings, ASecretHoldsNothingInvisible) {
  EXPECT_EQ(secret_in("\xef\xbb\xbf two wörds\r", "it"), "two wörds");
  for (const std::string& text :
       {std::string("a\0b\0", 4), std::string("\x1b[1mbold"), std::string("w\xf6rd")})
    EXPECT_THROW(secret_in(text, "it"), UsageError);
}

TEST(Settings, RequireBackupMeansTwoCopies) {
  const std::string member = kMember;
  EXPECT_EQ(settings_of(member).ha->min_copies, 1);
  EXPECT_EQ(settings_of(member + "require_backup = true").ha->min_copies, 2);
  EXPECT_EQ(settings_of(member + "require_backup = true\nmin_copies = 3").ha->min_copies, 3);
  EXPECT_THAT(complaint_about(member + "require_backup = true\nmin_copies = 1"),
              HasSubstr("asks for 2 copies"));
  EXPECT_THAT(complaint_about(member + "min_copies = 6"), HasSubstr("min_copies"));
}

TEST(Settings, ASiteNeedsItsNameAndTheOtherSitesMembers) {
  const std::string member = kMember;
  const std::string site = "[ha.site]\nname = \"east\"\nremote = [\"west:7450\"]\n";
  EXPECT_FALSE(settings_of(member + site).ha->standalone());
  EXPECT_THAT(complaint_about(member + "[ha.site]\nremote = \"west:7450\""), HasSubstr("name this site"));
  EXPECT_THAT(complaint_about(member + "[ha.site]\nname = \"east\""),
              HasSubstr("the other site's member ports"));
  EXPECT_THAT(complaint_about(member + "peers = [\"west:7450\"]\n" + site), HasSubstr("is in ha.peers too"));
  EXPECT_THAT(complaint_about(member + "[ha.site]\nname = \"east\"\nremote = \"127.0.0.1:7450\""),
              HasSubstr("own port"));

  // Forgetting ZooKeeper must not turn a member of a group into a standalone broker.
  const std::string without_zookeeper = member_with("zookeeper = \"127.0.0.1:2181\"", "");
  EXPECT_THAT(complaint_about(without_zookeeper + site), HasSubstr("a member of a group needs this key"));
  EXPECT_EQ(role_name(settings_of(member.substr(0, member.find("role")) + site)), "standalone");
}

TEST(Settings, EveryExampleIsValid) {
  const test::TempDir folder;
  for (const char* secret : {"group.secret", "zookeeper.secret"}) test::write_file(folder / secret, "s");
  std::vector<std::filesystem::path> examples{test::source_file("packaging/baton.toml")};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test::source_file("config")))
    if (entry.path().extension() == ".toml") examples.push_back(entry);
  EXPECT_GE(examples.size(), 5);
  for (const auto& example : examples)
    EXPECT_NO_THROW(parse_settings(test::read_file(example), folder / "x")) << example;
}

TEST(CoreSettings, AmqpAndCoreShareAPortOnlyWithOneAddressAndOneTls) {
  const std::string shared = "[listen]\namqp = \"127.0.0.1:1\"\ncore = \"127.0.0.1:1\"\n";
  EXPECT_EQ(complaint_about(shared), "accepted");
  EXPECT_THAT(complaint_about("[listen]\namqp = \"127.0.0.1:1\"\ncore = \"0.0.0.0:1\"\n"),
              HasSubstr("write the same address in both"));
  EXPECT_THAT(complaint_about("[listen]\nadmin = \"127.0.0.1:1\"\ncore = \"127.0.0.1:1\"\n"),
              HasSubstr("already that of listen.core"));
  EXPECT_THAT(complaint_about(shared + "[tls.amqp]\ncertificate_file = \"c\"\nkey_file = \"k\"\n"),
              HasSubstr("[tls.amqp] and [tls.core] must say the same"));
}

TEST(CoreSettings, AnAddressThatClientsMayNotDialGetsAWarning) {
  const auto warnings = [](const std::string& listen, const std::string& more = "") {
    return settings_of(member_with("[listen]\n", "[listen]\ncore = \"" + listen + "\"\n") +
                       "[security]\nallow_anonymous = [\"core\"]\n" + more)
        .warnings;
  };
  EXPECT_THAT(warnings("127.0.0.1:1"), testing::IsEmpty());
  EXPECT_THAT(warnings("0.0.0.0:1", "[advertise]\ncore = \"a.example:1\"\n"), testing::IsEmpty());
  EXPECT_THAT(warnings("0.0.0.0:1"), testing::ElementsAre(HasSubstr("advertise.core")));
  EXPECT_THAT(warnings("0.0.0.0:1", "[advertise]\ncore = \"localhost:1\"\n"),
              testing::ElementsAre(HasSubstr("cannot fail over")));
}

TEST(CoreSettings, NoNameMayHaveBothPrefixes) {
  EXPECT_THAT(complaint_about("[core]\nqueue_prefix = \"jms.\"\ntopic_prefix = \"jms.topic.\"\n"),
              HasSubstr("both prefixes"));
}

}  // namespace
}  // namespace baton::config
