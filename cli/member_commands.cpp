#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace baton::cli {
namespace {

Exit request_switchover(const Arguments& arguments) {
  const auto to = arguments.filled_text("--to");
  const Json answer =
      AdminClient(arguments).call("POST", "/api/switchover", to ? Json{{"to", *to}} : Json(), 2min);
  report(arguments, answer, [&] {
    print_line(
        fmt::format("{} has handed over, and {} is live.", shown(answer.at("from")), shown(answer.at("to"))));
  });
  return Exit::kDone;
}

Exit show_or_set_log_level(const Arguments& arguments) {
  AdminClient client(arguments);
  const auto level = arguments.text("LEVEL");
  const Json answer =
      level ? client.call("PUT", "/api/log-level", {{"level", *level}}) : client.get("/api/log-level");
  report(arguments, answer, [&] { print_line(shown(answer.at("level"))); });
  return Exit::kDone;
}

}  // namespace

void add_member_commands(Command& program) {
  program.add("switchover", "Make an in-sync member live, whichever role it has")
      .option("--to", "NAME", "The member that is to go live (default: a primary, else the first by name)")
      .talks_to_member()
      .reports()
      .runs(request_switchover);
  program.add("log-level", "Show or change how much this member logs, until it restarts")
      .argument("LEVEL", "debug, info, warning or error", Occurs::kOptional)
      .talks_to_member()
      .reports()
      .runs(show_or_set_log_level);
}

}  // namespace baton::cli
