#include "import/instance/instance.h"

#include <gmock/gmock.h>
#include <toml++/toml.h>

#include "base/error.h"
#include "config/settings.h"
#include "tests/support/temp_dir.h"

namespace baton::instance_import {
namespace {

using testing::HasSubstr;
using testing::Not;

class InstanceImport : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) { test::write_file(dir / "etc" / name, text); }

  // The body starts in line 2.
  void run(const std::string& body, const std::map<std::string, std::string>& properties = {}) {
    write("broker.xml", "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'><core>\n" + body +
                            "</core></configuration>");
    imported = import_instance(dir.path(), properties);
    settings = toml::parse(imported.settings);
    definitions = toml::parse(imported.definitions);
  }

  std::string error_of(const std::string& body) {
    try {
      run(body);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "";
  }

  [[nodiscard]] std::string listed(Verdict verdict) const {
    std::string text;
    for (const Finding& each : imported.report.findings)
      if (each.verdict == verdict) text += each.place + " " + each.subject + ": " + each.note + "\n";
    return text;
  }

  void expect_section(std::string_view name, std::string_view expected) {
    ASSERT_TRUE(definitions[name].is_table());
    EXPECT_EQ(*definitions[name].as_table(), toml::table(toml::parse(expected)));
  }

  test::TempDir dir;
  Imported imported;
  toml::table settings;
  toml::table definitions;
};

TEST_F(InstanceImport, AddressesBecomeQueuesTopicsAndSubscriptions) {
  run(R"(<addresses>
    <address name='a'><anycast><queue name='a' max-consumers='-1' last-value='true'/>
      <queue name='eu'><filter string="r = 'EU'"/></queue>
      <queue name='bad'><filter string="XPATH '/a'"/></queue></anycast></address>
    <address name='t'><multicast><queue name='my\.shop.big\.ones'/></multicast></address>
    <address name='idle'><anycast><queue name='eu'/></anycast></address>
    <address name='in'/></addresses>
    <diverts><divert name='d'><address>in</address><forwarding-address>a</forwarding-address></divert>
    <divert name='back'><address>a</address><forwarding-address>in</forwarding-address></divert></diverts>)");
  expect_section("queues", R"(a = {max_consumers = 0, last_value_key = "_AMQ_LVQ_NAME"}
                              "a::eu" = {selector = "r = 'EU'"})");
  expect_section("topics", "t = {}\nin = {}");
  expect_section("subscriptions", R"('t::my\.shop.big.ones' = {})");
  expect_section("diverts", "d = {from = 'in', to = 'a', exclusive = false}");
  EXPECT_THAT(listed(Verdict::kUnsupported),
              testing::AllOf(HasSubstr("queue[bad]"), HasSubstr("divert[back]")));
}

TEST_F(InstanceImport, FieldsThatDependOnInheritedElementsAreWorkedOut) {
  run(R"(<addresses><address name='DLA'><anycast><queue name='dead'/></anycast></address></addresses>
    <address-settings>
    <address-setting match='#'><dead-letter-address>DLA</dead-letter-address>
      <max-size-bytes>10 Mb</max-size-bytes></address-setting>
    <address-setting match='a.#'><address-full-policy>FAIL</address-full-policy>
      <auto-create-dead-letter-resources>true</auto-create-dead-letter-resources></address-setting>
    </address-settings>)");
  expect_section("policies", R"(
    '#' = {dead_letter_queue = 'DLA::dead', expiry_queue = '', auto_delete = true, max_bytes = 0, max_messages = 0, when_full = 'hold'}
    'a.#' = {dead_letter_queue = 'DLA::DLQ.{address}', max_bytes = 10485760, max_messages = 0, when_full = 'refuse'})");
}

TEST_F(InstanceImport, ReportsPatternsThatTheBrokersOrderDifferently) {
  run(R"(<address-settings>
    <address-setting match='a.#'><expiry-delay>1</expiry-delay></address-setting>
    <address-setting match='a.b.#'><expiry-delay>2</expiry-delay></address-setting>
    <address-setting match='*.long.#'><expiry-delay>3</expiry-delay></address-setting></address-settings>)");
  EXPECT_THAT(listed(Verdict::kUnsupported),
              HasSubstr("also matches *.long.#, Artemis prefers that one and Baton prefers a.#"));
  EXPECT_THAT(listed(Verdict::kUnsupported), Not(HasSubstr("also matches a.#")));
}

TEST_F(InstanceImport, CustomWildcardsAreTranslatedOrExpanded) {
  const std::string rest = R"(<any-words>></any-words></wildcard-addresses>
    <addresses><address name='a/b'/><address name='ab'/></addresses><security-settings>
    <security-setting match='a.>'/>
    <security-setting match='a/>'><permission type='send' roles='x'/></security-setting></security-settings>)";
  run("<wildcard-addresses>" + rest);
  EXPECT_TRUE(definitions["rights"]["a.#"]);
  run("<wildcard-addresses><delimiter>/</delimiter>" + rest);
  EXPECT_EQ(definitions["rights"].as_table()->size(), 1);
  EXPECT_EQ(definitions["rights"]["a/b"]["send"][0], "x");
}

TEST_F(InstanceImport, UsersKeepTheirPasswordsAndRoles) {
  write("artemis-users.properties",
        "# users\r\nops = ENC(1024:AB:CD)\r\napp:p\\u00e4\\\r\n  "
        "ss\r\nmasked=ENC(-3f)\r\nquoted='ENC(1:AB:CD)'");
  write("artemis-roles.properties", "admin = ops\napps = app, ops, Typo\n");
  run(R"(<security-settings><security-setting match='#'><permission type='manage' roles='admin'/>
    <permission type='createAddress' roles='apps'/></security-setting></security-settings>)");
  EXPECT_EQ(definitions["users"]["ops"]["password_hash"], "ENC(1024:AB:CD)");
  EXPECT_TRUE(
      config::password_matches(definitions["users"]["app"]["password_hash"].value_or(std::string()), "päss"));
  EXPECT_EQ(definitions["users"]["app"]["roles"][0], "apps");
  EXPECT_THAT(imported.operators, testing::ElementsAre(testing::Key("ops")));
  EXPECT_FALSE(definitions["rights"]["#"]["create"][0]);
  EXPECT_FALSE(definitions["users"]["quoted"]);
  EXPECT_THAT(listed(Verdict::kUnsupported), HasSubstr("no user \"Typo\""));
  EXPECT_THAT(listed(Verdict::kUnsupported), HasSubstr("artemis-users.properties:5 user masked"));
}

TEST_F(InstanceImport, OnlyAGuestWithEveryRightBecomesAnonymous) {
  write("login.config",
        "/* x */ activemq { a.GuestLoginModule sufficient\n org.apache.activemq.jaas.guest.role=\"g\"; };");
  std::string all = "<security-settings><security-setting match='#'>";
  for (const std::string type :
       {"send", "consume", "browse", "createDurableQueue", "deleteDurableQueue", "manage"})
    all += "<permission roles='g' type='" + type + "'/>";
  run(all + "</security-setting></security-settings>");
  EXPECT_TRUE(settings["security"]["allow_anonymous"]);
  run(all + "</security-setting><security-setting match='private'/></security-settings>");
  EXPECT_FALSE(settings["security"]["allow_anonymous"]);
}

TEST_F(InstanceImport, APairGetsValidSettingsAndPrivateFiles) {
  run(R"(<acceptors><acceptor name='all'>tcp://0.0.0.0:${port:1}?anycastPrefix=q.</acceptor></acceptors>
    <ha-policy><replication><slave><allow-failback>false</allow-failback></slave></replication></ha-policy>)",
      {{"port", "61616"}});
  imported.save(dir / "out");
  const config::Settings loaded = config::load_settings(dir / "out/baton.toml");
  EXPECT_EQ(loaded.listen.amqp, (Address{"0.0.0.0", 61616}));
  EXPECT_EQ(loaded.listen.core, loaded.listen.amqp);
  EXPECT_EQ(loaded.broker.core.queue_prefix, "q.");
  EXPECT_EQ(config::role_name(loaded), "backup");
  EXPECT_FALSE(loaded.ha->failback);
  EXPECT_THAT(imported.report.steps, testing::Contains(HasSubstr("placeholder in ha.zookeeper")));
  EXPECT_EQ(std::filesystem::status(dir / "out/definitions.toml").permissions(),
            std::filesystem::perms{0600});
  imported.save(dir / "out");
  EXPECT_EQ(config::load_settings(dir / "out/baton.toml").ha->secret, loaded.ha->secret);
}

TEST_F(InstanceImport, TlsNamesTheConversionButNotThePassword) {
  run("<acceptors><acceptor>tcp://h:1?sslEnabled=true;keyStorePath=k.jks;keyStorePassword=hunter2</"
      "acceptor></acceptors>");
  EXPECT_EQ(settings["tls"]["core"]["key_file"], "tls-1.key");
  EXPECT_THAT(imported.report.steps, testing::Contains(HasSubstr("-srckeystore 'k.jks'")));
  EXPECT_THAT(imported.report.steps, testing::Each(Not(HasSubstr("hunter2"))));
}

TEST_F(InstanceImport, NothingIsSkippedInSilence) {
  write("more.xml", "<addresses>\n<address name='a' colour='red'><multicast/></address></addresses>");
  run("<journal-type>NIO</journal-type><novel/><xi:include href='${artemis.instance}/etc/more.xml'/>");
  EXPECT_THAT(listed(Verdict::kNotNeeded), HasSubstr("broker.xml:2 journal-type"));
  EXPECT_THAT(listed(Verdict::kUnsupported), HasSubstr("broker.xml:2 novel"));
  EXPECT_THAT(listed(Verdict::kUnsupported), HasSubstr("more.xml:2 address[a]/@colour"));
}

TEST_F(InstanceImport, MistakesAreNamedWithTheirLine) {
  EXPECT_THAT(error_of("\n<name></nome>"), HasSubstr("broker.xml:3: Opening and ending tag mismatch"));
  EXPECT_THAT(error_of("<min-disk-free>1.5G</min-disk-free>"),
              HasSubstr("broker.xml:2: min-disk-free: expected a size"));
  EXPECT_THAT(error_of("<id-cache-size>${n}</id-cache-size>"), HasSubstr("--property n=VALUE"));
  EXPECT_THAT(error_of("<xi:include href='http://localhost.invalid/a.xml'/>"), HasSubstr("only local files"));
  EXPECT_THAT(error_of("<xi:include href='broker.xml'/>"), HasSubstr("includes itself"));
  write("login.config", "activemq {\n a.B required\n key value; };");
  EXPECT_THAT(error_of(""), HasSubstr("login.config:3: expected ="));
}

}  // namespace
}  // namespace baton::instance_import
