#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/members_table.h"
#include "cli/output.h"

namespace baton::cli {
namespace {

constexpr Duration kSiteCommandTimeout = 10min;

Exit show_site(const Arguments& arguments) {
  const Json site = AdminClient(arguments).get("/api/site");
  report(arguments, site, [&] {
    print_fields(
        {{"Site", fmt::format("{} ({})", shown(site.at("site")), shown(site.at("role")))},
         {"Serving", shown(site.at("serving"))},
         {"Reason", site.at("reason")},
         {"Epoch", site.at("epoch_site").is_null() ? ""
                                                   : fmt::format("{}, of site {}", shown(site.at("epoch")),
                                                                 shown(site.at("epoch_site")))},
         {"Lag", shown_lag(site)}});
    std::vector<std::vector<std::string>> rows;
    for (const Json& standby : site.at("standbys")) {
      const Json& copy = standby.at("checkpoint");
      const std::string link = standby.at("connected") != true ? "away"
                               : copy.is_null()                ? "follows"
                                                               : shown_checkpoint(copy);
      rows.push_back({standby.at("name"), standby.at("site"), link, shown(standby.at("lag_entries")),
                      shown_seconds(standby.at("lag_seconds"))});
    }
    if (rows.empty()) return;
    print_line();
    print_table({"STANDBY", "SITE", "LINK", "ENTRIES BEHIND", "LAG"}, rows);
  });
  return Exit::kDone;
}

Exit switch_site(const Arguments& arguments) {
  const Json answer =
      AdminClient(arguments).call("POST", "/api/site/switchover", nullptr, kSiteCommandTimeout);
  report(arguments, answer, [&] { print_line(shown(answer.at("note"))); });
  return Exit::kDone;
}

Exit promote_site(const Arguments& arguments) {
  AdminClient client(arguments);
  const Json preview = client.call("GET", "/api/site/promote", nullptr, kSiteCommandTimeout);
  print_note(shown(preview.at("note")));
  confirm(arguments, fmt::format("Make site {} serve?", shown(preview.at("site"))));
  const Json answer =
      client.call("POST", "/api/site/promote", {{"lossless", preview.at("lossless")}}, kSiteCommandTimeout);
  report(arguments, answer, [&] {
    print_line(fmt::format(
        "Site {} serves. If the other site has been serving, run `baton site follow` there once it is back.",
        shown(answer.at("site"))));
  });
  return Exit::kDone;
}

Exit follow_site(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).call("POST", "/api/site/follow", nullptr, kSiteCommandTimeout);
  report(arguments, answer, [&] {
    print_line(
        fmt::format("Site {} is a standby. If it holds messages that it had not shipped, `baton journal "
                    "saved list` shows them once it has caught up.",
                    shown(answer.at("site"))));
  });
  return Exit::kDone;
}

}  // namespace

void add_site_commands(Command& program) {
  Command& family = program.add("site", "Show or change which of two sites serves");
  family.add("status", "Show which site serves, and how far behind the other is")
      .talks_to_member()
      .reports()
      .runs(show_site);
  // Neither of these two loses anything, so they do not ask. They take --yes, so that scripts can always give
  // it.
  family.add("switchover", "Move the service to the standby site, losing nothing")
      .talks_to_member()
      .asks_first()
      .reports()
      .runs(switch_site);
  family.add("follow", "Make this deposed site the standby of the other")
      .talks_to_member()
      .asks_first()
      .reports()
      .runs(follow_site);
  family.add("promote", "Make this standby site serve, after saying what may be lost")
      .talks_to_member()
      .asks_first()
      .reports()
      .runs(promote_site);
}

}  // namespace baton::cli
