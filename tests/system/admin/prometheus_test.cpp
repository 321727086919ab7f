#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "base/error.h"
#include "net/event_loop.h"
#include "net/http.h"
#include "tests/support/certificates.h"
#include "tests/support/ports.h"
#include "tests/system/site/two_sites.h"

namespace baton::test {
namespace {

// scripts/test puts them there.
std::string prometheus_program(const std::string& name) {
  const auto unpacked = source_file("build/unpacked/prometheus/usr/bin/" + name);
  return exists(unpacked) ? unpacked.string() : name;
}

// What the first group of `pattern` matches in `text`.
std::set<std::string> matches_in(const std::string& text, const std::string& pattern) {
  const std::regex compiled(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), compiled, 1), std::sregex_token_iterator()};
}

// A real Prometheus, with the shipped rules, that scrapes a pair with a standby site, a certificate, a
// gateway and a full queue.
class RealPrometheus : public testing::Test {
 protected:
  RealPrometheus() {
    const net::TlsFiles files = authority.issue();
    nlohmann::json targets;
    for (Member* member : sites.east) {
      member->set("tls.gateway.certificate_file", files.certificate).set("tls.gateway.key_file", files.key);
      targets.push_back(member->admin.text());
    }
    sites.start();
    const Member& live = TwoSites::live_of(sites.east);
    EXPECT_EQ(
        live.cli({"gateway", "create", "out", "--receiver", free_address().text(), "--address", "orders"})
            .status,
        0);
    EXPECT_EQ(live.cli({"queue", "create", "orders", "--max-messages", "2"}).status, 0);
    send_all({live.amqp}, "orders", {"1", "2"});

    const nlohmann::json job{{"job_name", "baton-east"}, {"static_configs", {{{"targets", targets}}}}};
    write_file(folder / "prometheus.yml",
               nlohmann::json{{"global", {{"scrape_interval", "500ms"}, {"evaluation_interval", "500ms"}}},
                              {"rule_files", {source_file("packaging/prometheus/alerts.yml")}},
                              {"scrape_configs", {job}}}
                   .dump());
    server.emplace(
        Command{.arguments = {prometheus_program("prometheus"), "--config.file=prometheus.yml",
                              "--storage.tsdb.path=data", "--web.listen-address=" + address.text()},
                .directory = folder.path()});
    wait_until("Prometheus has seen the problem", [&] { return !query("baton_problem").empty(); });
  }

  [[nodiscard]] nlohmann::json api(const std::string& target) const {
    net::EventLoop loop;
    net::HttpResponse response{.status = 0};
    const Handle call = net::http_call(loop, {address, nullptr, {"GET", "/api/v1/" + target}},
                                       [&](const net::HttpResult& result) {
                                         response = result.response.value_or(response);
                                         loop.stop();
                                       });
    loop.run();
    if (response.status == 400 || response.status == 422) throw Error("{}: {}", target, response.body);
    return response.status == 200 ? nlohmann::json::parse(response.body).at("data")
                                  : nlohmann::json::object();
  }

  // Fills in the dashboard's variables, as Grafana would.
  [[nodiscard]] nlohmann::json query(std::string text) const {
    for (const auto& [variable, value] :
         {std::pair{"job", "baton-east"}, {"queue", ".*"}, {"__rate_interval", "1m"}})
      text = std::regex_replace(text, std::regex(std::string("\\$") + variable), value);
    return api("query?query=" + net::percent_encode(text)).value("result", nlohmann::json::array());
  }

  void expect_metrics_exist(const std::string& text) const {
    for (const std::string& name : matches_in(text, R"(\b((baton|process)_\w+))"))
      EXPECT_TRUE(eventually([&] { return !query(name).empty(); }, 10s)) << name << " in " << text;
  }

  void expect_data(const nlohmann::json& target) const {
    const std::string expression = target.at("expr");
    expect_metrics_exist(expression);
    nlohmann::json series;
    ASSERT_TRUE(eventually([&] { return !(series = query(expression)).empty(); }, 10s)) << expression;
    for (const std::string& label : matches_in(target.value("legendFormat", ""), R"(\{\{(\w+)\}\})"))
      EXPECT_TRUE(series[0].at("metric").contains(label)) << label << " in " << expression;
  }

  Authority authority;
  TwoSites sites{TwoSites::Shape::kPair, TwoSites::Shape::kStandalone};
  TempDir folder;
  const Address address = free_address();
  std::optional<Process> server;
};

TEST_F(RealPrometheus, EveryPanelGetsDataAndEveryRuleRunsOnMetricsThatExist) {
  const auto dashboard = nlohmann::json::parse(read_file(source_file("packaging/grafana/baton.json")));
  int queries = 0;
  for (const nlohmann::json& panel : dashboard.at("panels")) {
    for (const nlohmann::json& target : panel.value("targets", nlohmann::json::array())) {
      expect_data(target);
      ++queries;
    }
  }
  EXPECT_GT(queries, 0);
  for (const nlohmann::json& variable : dashboard.at("templating").at("list")) {
    if (variable.at("type") != "query") continue;
    const std::regex label_values(R"(label_values\((.*), (\w+)\))");
    const std::string text = variable.at("query");
    expect_data({{"expr", std::regex_replace(text, label_values, "$1")},
                 {"legendFormat", std::regex_replace(text, label_values, "{{$2}}")}});
  }
  for (const nlohmann::json& annotation : dashboard.at("annotations").at("list")) {
    expect_metrics_exist(annotation.at("expr"));
    EXPECT_NO_THROW(std::ignore = query(annotation.at("expr")));
  }

  const nlohmann::json rules = api("rules").at("groups").at(0).at("rules");
  EXPECT_FALSE(rules.empty());
  for (const nlohmann::json& rule : rules) {
    EXPECT_EQ(rule.at("health"), "ok") << rule;
    expect_metrics_exist(rule.at("query"));
  }
  wait_until("the full queue raises its alert",
             [&] { return !query(R"(ALERTS{alertname="BatonProducersHeldBack", queue="orders"})").empty(); });
  EXPECT_EQ(query(R"(ALERTS{alertname="BatonProblem"})"), nlohmann::json::array());
}

TEST(AlertRules, ReportEachProblemOnce) {
  const Outcome tested = run({{prometheus_program("promtool"), "test", "rules",
                               source_file("tests/system/admin/problem_alerts_test.yml")}});
  EXPECT_EQ(tested.status, 0) << tested;
}

}  // namespace
}  // namespace baton::test
