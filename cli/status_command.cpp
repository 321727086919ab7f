#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/parse.h"
#include "base/text.h"
#include "cli/admin_client.h"
#include "cli/all_groups.h"
#include "cli/commands.h"
#include "cli/connection_options.h"
#include "cli/members_table.h"
#include "cli/output.h"

namespace baton::cli {
namespace {

constexpr Duration kDefaultWait = 60s;
constexpr Duration kRedialDelay = 100ms;

// A member of an older release does not report this field.
bool backup_can_take_over(const Json& status) { return status.value("backup_can_take_over", true); }

std::string partner_line(const Json& status) {
  const Json& partner = status.at("partner");
  if (partner.is_null()) return "";
  std::string name = partner.at("name");
  if (const Json& copy = partner.at("checkpoint"); !copy.is_null())
    return name + ", " + shown_checkpoint(copy);
  if (status.at("state") == "standby") return name;
  if (status.at("backup_in_sync") == true)
    return name + (backup_can_take_over(status) ? ", in sync" : ", in sync, but no failover is possible");
  return fmt::format("{}, catching up: {} entries to go", name,
                     partner.value("lag_entries", std::uint64_t{0}));
}

std::string backups_line(const Json& backups) {
  std::vector<std::string> parts;
  for (const Json& backup : backups) {
    const Json& copy = backup.at("checkpoint");
    const char* in_sync = backup.at("can_take_over") == true ? "in sync" : "in sync, but cannot take over";
    parts.push_back(fmt::format(
        "{}, {}", shown(backup.at("name")),
        !copy.is_null() ? shown_checkpoint(copy)
        : backup.at("state") == "in-sync"
            ? in_sync
            : fmt::format("catching up: {} entries to go", backup.value("lag_entries", std::uint64_t{0}))));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string copies_line(const Json& status) {
  if (status.value("copies", 0) == 0) return "";
  return shown(status.at("copies")) +
         (status.at("min_copies") == 1 ? "" : ", and sends need " + shown(status.at("min_copies")));
}

std::string away_line(const Json& members) {
  std::vector<std::string> names;
  for (const Json& member : members) names.push_back(shown(member.at("name")));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string site_line(const Json& site) {
  if (site.is_null()) return "";
  const bool has_lag = site.at("serving") == true || site.at("role") == "standby";
  return fmt::format("{} ({}){}", shown(site.at("site")), shown(site.at("role")),
                     has_lag ? "; standby's lag: " + shown_lag(site) : "");
}

void print_problems(const Json& problems) {
  constexpr std::size_t kMaxShown = 20;
  for (std::size_t i = 0; i < std::min(problems.size(), kMaxShown); ++i) {
    const Json& problem = problems[i];
    print_line();
    const char* severity = problem.at("severity") == "critical" ? "Critical" : "Warning";
    const std::string member =
        problem.at("member").is_null() ? "" : fmt::format("Member {}: ", shown(problem.at("member")));
    print_line(fmt::format("{:<8}  {}{}", severity, member, shown(problem.at("cause"))));
    print_line(fmt::format("{:<8}  {}", "Remedy", shown(problem.at("remedy"))));
  }
  if (problems.size() <= kMaxShown) return;
  print_line();
  print_line(fmt::format("And {} more, which --json lists.", problems.size() - kMaxShown));
}

void print_status(const Json& status) {
  const Json& zookeeper = status.at("zookeeper");
  const bool grouped = !zookeeper.is_null();
  const bool live = status.at("state") == "live";
  const Json backups = status.value("backups", Json::array());
  const bool several = live && backups.size() > 1;
  const std::string partner = several ? backups_line(backups) : partner_line(status);
  // An older member has neither.
  const Json level = status.value("feature_level", Json());
  const Json core = status.at("addresses").value("core", Json());
  const Json upgrade = status.value("upgrade", Json());
  // Events and older members have no problems. Where there are, they include the warning.
  const Json problems = status.value("problems", Json());
  const bool shows_warning = problems.is_null() && !status.at("warning").is_null();
  print_fields({
      {"Member", fmt::format("{} ({}{})", shown(status.at("name")), shown(status.at("role")),
                             grouped ? " of group " + shown(status.at("group")) : "")},
      {"State", status.at("state")},
      {"Reason", status.at("reason")},
      {"Warning", shows_warning ? shown(status.at("warning")) : ""},
      {"Problems", problems.is_null() ? ""
                   : problems.empty() ? "none"
                                      : fmt::format("{}, listed below", problems.size())},
      {several ? "Backups"
       : live  ? "Backup"
               : "Follows",
       partner.empty() && live && grouped ? "none: there is only one copy" : partner},
      {"Copies", grouped ? copies_line(status) : ""},
      {"Away", away_line(status.value("away", Json::array()))},
      {"Site", site_line(status.value("site", Json()))},
      {"Sequence", grouped ? shown(status.at("sequence")) : ""},
      {"ZooKeeper",
       grouped ? fmt::format("{} ({})", zookeeper.at("connected") == true ? "connected" : "not connected",
                             shown(zookeeper.at("servers")))
               : ""},
      {"AMQP", status.at("serving") == true ? shown(status.at("addresses").at("amqp")) : ""},
      {"Core", status.at("serving") == true && core.is_string() ? shown(core) : ""},
      {"Journal", status.contains("disk")
                      ? fmt::format("{}, with {} free", format_bytes(status["disk"].at("journal_bytes")),
                                    format_bytes(status["disk"].at("free_bytes")))
                      : ""},
      {"Feature level", level.is_null() ? "" : shown(level)},
      {"Upgrade", upgrade.is_null() ? "" : shown(upgrade.at("advice"))},
      {"Member ID", status.at("member_id")},
  });
  if (grouped)
    print_members(status.at("members"), zookeeper.at("lock"), status.value("reports", Json::array()));
  print_problems(problems);
}

bool has_reached(const Json& status, const std::string& goal) {
  const bool live = status.at("state") == "live" && status.at("serving") == true;
  const bool in_sync = status.at("state") == "in-sync";
  if (goal == "live") return live;
  if (goal == "ready")
    return live || ((in_sync || status.at("state") == "standby") && status.value("ready", true));
  // After a failback the member that caught up is the live one.
  if (goal == "in-sync")
    return (in_sync || (live && status.at("backup_in_sync") == true)) && backup_can_take_over(status);
  return status.at("state") == goal;
}

// Follows the event stream through restarts of the member. False if `limit` passed first.
bool follow_status(AdminClient& client, Duration limit, const std::function<bool(const Json&)>& on_status,
                   const std::function<void(const std::string&)>& on_trouble) {
  const Instant start = std::chrono::steady_clock::now();
  const auto left = [&] { return limit - elapsed(start, std::chrono::steady_clock::now()); };
  while (left() > 0s) {
    bool in_handler = false;
    const auto handle = [&](const Json& status) {
      in_handler = true;
      const bool go_on = on_status(status);
      in_handler = false;
      return go_on;
    };
    try {
      return client.watch("/api/events", handle, left());
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (in_handler) throw;
      on_trouble(error.what());
    }
    std::this_thread::sleep_for(kRedialDelay);
  }
  return false;
}

Exit wait_for_state(const Arguments& arguments, AdminClient& client) {
  const std::vector<std::string> goals{"live",    "in-sync", "ready",   "starting",
                                       "waiting", "syncing", "standby", "stopping"};
  const std::string goal = lower_case(arguments.required("--wait"));
  if (std::ranges::find(goals, goal) == goals.end())
    throw UsageError("--wait takes one of {}{}", fmt::join(goals, ", "), did_you_mean(goal, goals));
  const Duration limit = timeout_in(arguments, kDefaultWait);

  Json last;
  std::string seen = "the member did not answer";
  const auto on_status = [&](const Json& status) {
    last = status;
    seen = fmt::format("it is {}: {}", shown(status.at("state")), shown(status.at("reason")));
    return !has_reached(status, goal);
  };
  if (follow_status(client, limit, on_status, [&](const std::string& trouble) { seen = trouble; })) {
    report(arguments, last, [&] { print_status(last); });
    return Exit::kDone;
  }
  print_note(fmt::format("baton: not {} after {}; {}", goal, format_duration(limit), seen));
  return Exit::kCheckFailed;
}

Exit watch_status(const Arguments& arguments, AdminClient& client) {
  std::string last;
  const auto if_new = [&last](const std::string& line, void (*print)(std::string_view)) {
    if (std::exchange(last, line) != line) print(format_time(wall_now()) + "  " + line);
  };
  bool answered = false;
  const auto on_status = [&](const Json& status) {
    answered = true;
    if (arguments.has("--json")) {
      last.clear();
      print_line(to_text(status));
    } else {
      if_new(fmt::format("{}  {}  sequence {}  {}{}", shown(status.at("name")), shown(status.at("state")),
                         shown(status.at("sequence")), shown(status.at("reason")),
                         status.at("warning").is_null() ? "" : "  Warning: " + shown(status.at("warning"))),
             print_line);
    }
    return true;
  };
  follow_status(client, timeout_in(arguments, kForEver), on_status,
                [&](const std::string& trouble) { if_new(trouble, print_note); });
  return answered ? Exit::kDone : Exit::kFailed;
}

Exit show_status(const Arguments& arguments) {
  if (arguments.has("--wait") && arguments.has("--watch")) throw UsageError("give either --wait or --watch");
  if (arguments.has("--all-groups")) {
    if (arguments.has("--wait") || arguments.has("--watch"))
      throw UsageError("--all-groups goes with neither --wait nor --watch");
    return show_all_groups(arguments);
  }
  if (arguments.has("--zookeeper") || arguments.has("--zookeeper-secret-file"))
    throw UsageError("--zookeeper and --zookeeper-secret-file need --all-groups");
  AdminClient client(arguments);
  if (arguments.has("--wait")) return wait_for_state(arguments, client);
  if (arguments.has("--watch")) return watch_status(arguments, client);
  const Json status = client.call("GET", "/api/status", nullptr, timeout_in(arguments, 10s));
  report(arguments, status, [&] { print_status(status); });
  return Exit::kDone;
}

}  // namespace

void add_status_command(Command& program) {
  program.add("status", "Show this member, and the group as it sees it")
      .flag("--watch", "Print the state now, and then each change")
      .option("--wait", "STATE",
              "Wait until it is live, in-sync, ready (either) or in another state; exit 3 if not")
      .option("--timeout", "DURATION", "How long to wait (default 60s) or watch; 0 for ever")
      .flag("--all-groups", "List every group on the ZooKeeper ensemble that its ACLs let you see")
      .option("--zookeeper", "SERVERS",
              "The ensemble for --all-groups, with any /chroot, instead of the member's")
      .option("--zookeeper-secret-file", "FILE",
              "The secret for --all-groups, instead of the one in the settings")
      .talks_to_member()
      .reports()
      .runs(show_status);
}

}  // namespace baton::cli
