#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "tests/support/certificates.h"
#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/ports.h"
#include "tests/support/workload.h"
#include "tests/system/site/two_sites.h"

namespace baton::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kMarkupName = R"(<img src="x">\)";

Outcome promtool(std::vector<std::string> arguments, std::string input = {}) {
  // scripts/test puts it there.
  const auto unpacked = source_file("build/unpacked/prometheus/usr/bin/promtool");
  arguments.insert(arguments.begin(), exists(unpacked) ? unpacked : "promtool");
  return run({.arguments = arguments, .input = std::move(input)});
}

// The page after its scripts have run. The browser can resolve no name, so it reaches nothing but the member.
std::string console_of(const Member& member) {
  const TempDir profile;
  Command browser{{"chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                   "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
                   "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                   "--user-data-dir=" + profile.path().string(), "--virtual-time-budget=2500", "--dump-dom",
                   "http://" + member.admin.text() + "/"}};
  if (geteuid() == 0) browser.arguments.emplace_back("--no-sandbox");
  const Outcome page = run(browser, 2 * kPatience);
  EXPECT_EQ(page.status, 0) << page;
  return page.out;
}

// A pair that has failed over from a to b, with a queue and a gateway that has nowhere to send.
class Monitoring : public testing::Test {
 protected:
  Monitoring() {
    const net::TlsFiles files = authority.issue();
    for (Member* member : pair.members()) {
      member->set("tls.member.certificate_file", files.certificate).set("tls.member.key_file", files.key);
      member->set("tls.member.ca_file", authority.file());
    }
    pair.start();
    pair.a.kill();
    pair.b.wait_until_serving();
    pair.a.start();
    pair.wait_until_in_sync();
    EXPECT_EQ(
        pair.a.cli({"gateway", "create", "west", "--receiver", free_address().text(), "--address", "orders"})
            .status,
        0);
    send_all({pair.b.amqp}, "orders", numbered("m", 1234));
    send_all({pair.b.amqp}, kMarkupName, {"m"});
  }

  Authority authority;
  Pair pair;
};

TEST_F(Monitoring, MetricsPassPromtoolAndHoldWhatTheAlertRulesAndTheManualName) {
  const std::string live = http_get(pair.b.admin, "/metrics").body;
  const std::string backup = http_get(pair.a.admin, "/metrics").body;
  TwoSites sites(TwoSites::Shape::kStandalone, TwoSites::Shape::kStandalone);
  sites.start();
  const std::string standby = http_get(sites.west[0]->admin, "/metrics").body;
  for (const std::string& metrics : {live, backup, standby}) {
    const Outcome checked = promtool({"check", "metrics"}, metrics);
    EXPECT_EQ(checked.status, 0) << checked;
  }
  for (const char* line :
       {"baton_serving 1", "baton_failovers_total 1", "baton_backup_in_sync 1",
        R"(baton_queue_depth{queue="orders"} 1234)", R"(baton_gateway_backlog{gateway="west"} 1234)"})
    EXPECT_THAT(live, HasSubstr(std::string("\n") + line + "\n"));
  EXPECT_THAT(live, Not(HasSubstr("baton_commit_latency_seconds_count 0\n")));
  EXPECT_THAT(backup, HasSubstr(R"(baton_state{state="in-sync"} 1)"));
  EXPECT_THAT(backup, Not(HasSubstr("baton_queue_depth")));

  const std::string named = read_file(source_file("packaging/prometheus/alerts.yml")) +
                            read_file(source_file("docs/operations.md"));
  const std::string offered = live + standby;
  const std::regex metric("baton_[a-z_]+");
  for (std::sregex_iterator name(named.begin(), named.end(), metric); name != std::sregex_iterator(); ++name)
    EXPECT_TRUE(offered.find("\n" + name->str()) != std::string::npos) << name->str();
}

TEST_F(Monitoring, TheConsoleOfABackupDrawsTheGroupAndKeepsNamesAsText) {
  const std::string page = console_of(pair.a);
  for (const char* shown :
       {"Serving, with two synced copies", ">in-sync<", ">live<", ">ZooKeeper<", ">connected<", ">failover<",
        ">west<", ">connecting<", ">1,234<", "<polyline", R"(&lt;img src="x"&gt;\)"})
    EXPECT_THAT(page, HasSubstr(shown));
  EXPECT_THAT(page, Not(HasSubstr(kMarkupName)));
  EXPECT_THAT(http_get(pair.a.admin, "/").headers["content-security-policy"],
              HasSubstr("default-src 'none'"));
}

TEST(Console, ShowsThreeMembersAndSaysWhenSendsAreHeldBack) {
  Group group;
  Member& a = group.add("a", "primary");
  Member& b = group.add("b");
  Member& c = group.add("c");
  for (Member* member : group.members()) member->set_toml("ha.min_copies", "2").launch();
  wait_until("c knows of three copies", [&] { return c.get("/api/status").value("copies", 0) == 3; });
  const std::string whole = console_of(c);
  for (const char* shown :
       {"Serving, with three synced copies", ">3 (min 2)<", R"(>a</b><span class="tag good">live<)",
        R"(>b</b><span class="tag info">in-sync</span><small>up to date<)",
        R"(>c</b><span class="tag info">in-sync</span><small>up to date)"})
    EXPECT_THAT(whole, HasSubstr(shown));

  b.kill();
  c.kill();
  a.wait_for_reason("held back");
  const std::string alone = console_of(a);
  EXPECT_THAT(alone, HasSubstr(R"(class="bad">Sends are held back, with 1 of 2 copies in sync<)"));
  EXPECT_THAT(alone, Not(HasSubstr(">in-sync<")));
  EXPECT_THAT(alone, Not(HasSubstr(">spare<")));
}

TEST(Console, ShowsTheStandbysLagAtBothEndsAndKeepsNamesAsText) {
  TwoSites sites(TwoSites::Shape::kStandalone, TwoSites::Shape::kStandalone);
  const Member& east = sites.east[0]->set("name", "<i>a");
  const Member& west = sites.west[0]->set("name", "<i>b");
  sites.start();
  wait_until("east knows that west has no lag", [&] { return site_of(east).at("lag_entries") == 0; });
  const std::string source = console_of(east);
  for (const char* shown : {"Serving from one copy", ">Site west<", ">standby<", "&lt;i&gt;b: up to date"})
    EXPECT_THAT(source, HasSubstr(shown));
  const std::string standby = console_of(west);
  for (const char* shown : {R"(class="good">Standing by for site east<)", ">Site east<", "&lt;i&gt;a is live",
                            "this member: up to date", "Only the site that serves shows the queues."})
    EXPECT_THAT(standby, HasSubstr(shown));
  EXPECT_THAT(source + standby, Not(HasSubstr("<i>")));
}

TEST(Console, OfADeposedSiteNamesTheCommand) {
  TwoSites sites(TwoSites::Shape::kStandalone, TwoSites::Shape::kStandalone);
  Member& east = *sites.east[0];
  Member& west = *sites.west[0];
  sites.start();
  east.kill();
  west.wait_for_reason("baton site promote");
  const Outcome promoted = west.cli({"site", "promote", "--yes"});
  ASSERT_EQ(promoted.status, 0) << promoted;
  west.wait_until_serving();
  east.start();
  east.wait_for_reason("baton site follow");
  const std::string page = console_of(east);
  EXPECT_THAT(page, HasSubstr(R"(class="bad">This site is deposed)"));
  EXPECT_THAT(page, HasSubstr("Run `baton site follow`"));
}

TEST(AlertRules, FireWhenTheyShould) {
  const Outcome tested = promtool({"test", "rules", source_file("tests/system/operations/alerts_test.yml")});
  EXPECT_EQ(tested.status, 0) << tested;
}

}  // namespace
}  // namespace baton::test
