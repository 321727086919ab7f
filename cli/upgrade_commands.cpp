#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "net/http.h"

namespace baton::cli {
namespace {

Exit show_upgrade(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).get("/api/upgrade");
  report(arguments, answer, [&] {
    const Json& upgrade = answer.at("upgrade");
    print_line(upgrade.is_null()
                   ? fmt::format("The journal is at feature level {}, the highest of this release.",
                                 shown(answer.at("feature_level")))
                   : shown(upgrade.at("advice")));
    std::vector<std::vector<std::string>> rows;
    for (const Json& member : answer.at("roster")) {
      rows.push_back({shown(member.at("name")), shown(member.at("highest_feature_level")),
                      shown(member.at("member_id"))});
    }
    print_line();
    print_table({"MEMBER", "READS LEVEL", "MEMBER ID"}, rows);
  });
  return Exit::kDone;
}

Exit finish_upgrade(const Arguments& arguments) {
  AdminClient client(arguments);
  confirm(arguments, "Raise the feature level? No member can go back to an older release afterwards.");
  const Json answer = client.call("POST", "/api/upgrade/finish", nullptr);
  report(arguments, answer, [&] {
    const std::string level = shown(answer.at("feature_level"));
    const std::string previous = shown(answer.at("previous_feature_level"));
    print_line(level == previous ? fmt::format("The journal is at feature level {} already.", level)
                                 : fmt::format("Raised the feature level from {} to {}.", previous, level));
  });
  return Exit::kDone;
}

Exit forget_member(const Arguments& arguments) {
  AdminClient client(arguments);
  const std::string name = arguments.required("NAME");
  confirm(arguments, fmt::format("Forget {}? The feature level can then be raised without it.", name));
  const Json answer = client.call("POST", "/api/members/" + net::percent_encode(name) + "/forget", nullptr);
  report(arguments, answer, [&] { print_line(fmt::format("Removed {} from the roster.", name)); });
  return Exit::kDone;
}

}  // namespace

void add_upgrade_commands(Command& program) {
  Command& upgrade = program.add("upgrade", "Show or raise the journal's feature level");
  upgrade.add("status", "Show the feature level, and the level that each member can read")
      .talks_to_member()
      .reports()
      .runs(show_upgrade);
  upgrade.add("finish", "Raise the feature level once every member is upgraded. There is no way back")
      .talks_to_member()
      .asks_first()
      .reports()
      .runs(finish_upgrade);

  program.add("member", "Change the roster of the group's members")
      .add("forget", "Drop a member that is gone for good, so that it no longer holds up an upgrade")
      .argument("NAME", "Its name, address or member ID, as `baton upgrade status` lists it")
      .talks_to_member()
      .asks_first()
      .reports()
      .runs(forget_member);
}

}  // namespace baton::cli
