#include "cli/all_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/parse.h"
#include "broker/admin/journal_report.h"
#include "cli/admin_client.h"
#include "cli/connection_options.h"
#include "cli/output.h"
#include "config/text_file.h"
#include "net/event_loop.h"
#include "quorum/group_survey.h"

namespace baton::cli {
namespace {

// In the form that the settings give after they are read: every port named, and no slash at the end.
std::string ensemble_in_option(std::string_view written) {
  constexpr std::string_view kDefaultPort = ":2181";
  std::string_view chroot = trimmed(written.substr(std::min(written.find('/'), written.size())));
  while (chroot.ends_with('/')) chroot.remove_suffix(1);
  std::vector<std::string> servers;
  for (const std::string& part : split(written.substr(0, written.find('/')), ',')) {
    const std::string server(trimmed(part));
    auto address = Address::parse(server);
    if (!address) address = Address::parse(server + std::string(kDefaultPort));
    if (!address) throw UsageError("--zookeeper takes servers such as zk1:2181,zk2:2181,zk3:2181/chroot");
    servers.push_back(address->text());
  }
  return fmt::format("{}{}", fmt::join(servers, ","), chroot);
}

// A member that is asked gives only the servers. Its secret stays with it.
GroupSurvey::Ensemble ensemble_in(const Arguments& arguments, Duration timeout) {
  GroupSurvey::Ensemble ensemble;
  if (const auto file = arguments.text("--config")) {
    const auto ha = config::load_settings(*file).ha.value_or(config::HaSettings{});
    ensemble = {.hosts = ha.zookeeper, .secrets = ha.zookeeper_secrets()};
  }
  if (const auto written = arguments.filled_text("--zookeeper")) {
    // The settings' secret is for their own ensemble, and ZooKeeper's login would show it to any other.
    const std::string hosts = ensemble_in_option(*written);
    if (hosts.substr(0, hosts.find('/')) != ensemble.hosts.substr(0, ensemble.hosts.find('/'))) ensemble = {};
    ensemble.hosts = hosts;
  } else if (!arguments.has("--config")) {
    const Json zookeeper =
        AdminClient(arguments).call("GET", "/api/status", nullptr, timeout).at("zookeeper");
    if (!zookeeper.is_null()) ensemble.hosts = zookeeper.at("servers");
  }
  if (ensemble.hosts.empty())
    throw UsageError(
        "that member uses no ZooKeeper; name the ensemble with --zookeeper, or with a group's --config");
  if (const auto file = arguments.text("--zookeeper-secret-file"))
    ensemble.secrets = {config::read_secret_file(*file)};
  return ensemble;
}

std::string_view state_of_group(const QuorumRead& read) {
  if (!read.view) return "unreadable";
  const auto& record = read.view->record;
  if (!record) return "no-record";
  if (!record->serving()) return name_of(record->role);
  return read.view->holder ? "live" : "not-live";
}

Json surveyed_group_json(const std::string& name, const QuorumRead& read) {
  Json group = admin::quorum_report(name, read.view.value_or(QuorumView{}));
  group["state"] = state_of_group(read);
  group["error"] = admin::text_or_null(read.error);
  return group;
}

void print_groups(const Json& answer) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& group : answer.at("groups")) {
    std::vector<std::string> names;
    for (const Json& member : group.at("members")) names.push_back(member.at("name"));
    std::ranges::sort(names);
    const Json lock = group.at("lock").is_null() ? Json::object() : group.at("lock");
    rows.push_back({group.at("group"), group.at("state"), shown(lock.value("name", Json())),
                    shown(lock.value("admin", Json())), shown(names), shown(group.at("sequence")),
                    shown(group.value("activated_at", Json())), shown(group.value("site", Json()))});
  }
  if (!rows.empty())
    print_table({"GROUP", "STATE", "LOCK", "ITS ADMIN", "RUNNING", "SEQUENCE", "RAISED", "SITE"}, rows);
  for (const Json& group : answer.at("groups"))
    if (!group.at("error").is_null())
      print_line(fmt::format("{}: {}", shown(group.at("group")), shown(group.at("error"))));
  const std::size_t hidden = answer.at("hidden");
  if (hidden > 0) {
    print_line(
        fmt::format("{} hidden by ZooKeeper's ACLs. A group's --config or --zookeeper-secret-file shows it.",
                    hidden == 1 ? "1 group is" : fmt::format("{} groups are", hidden)));
  } else if (rows.empty()) {
    print_line(fmt::format("There is no group at {}.", shown(answer.at("zookeeper"))));
  }
}

}  // namespace

Exit show_all_groups(const Arguments& arguments) {
  log::set_level(log::Level::kOff);  // The command reports errors itself.
  const Duration timeout = timeout_in(arguments, 10s);
  const GroupSurvey::Ensemble ensemble = ensemble_in(arguments, timeout);
  net::EventLoop loop;
  const GroupSurvey survey(loop, ensemble);
  const bool finished = loop.run_until([&] { return survey.finished(); }, timeout);
  const GroupSurvey::Result& result = survey.result();
  if (!finished || !result.error.empty())
    throw Error("cannot list the groups: {}", finished ? result.error : survey.obstacle());

  Json answer{{"zookeeper", ensemble.hosts}, {"groups", Json::array()}, {"hidden", result.hidden}};
  for (const auto& [name, read] : result.groups) answer["groups"].push_back(surveyed_group_json(name, read));
  report(arguments, answer, [&] { print_groups(answer); });
  return Exit::kDone;
}

}  // namespace baton::cli
