#include <gmock/gmock.h>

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

TEST(AlertRules, FireWhenTheyShould) {
  const Outcome tested = promtool({"test", "rules", source_file("tests/system/operations/alerts_test.yml")});
  EXPECT_EQ(tested.status, 0) << tested;
}

}  // namespace
}  // namespace baton::test
