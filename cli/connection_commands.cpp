#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/named_things.h"
#include "cli/policy_options.h"

namespace baton::cli {
namespace {

constexpr const char* kConnectionsPath = "/api/connections";

Exit print_connections(const Arguments& arguments) {
  Json fields = fields_from(arguments, {"--protocol", "--queue"});
  if (const auto user = arguments.text("--of-user")) fields["user"] = *user;
  const bool some = !fields.empty() || arguments.has("--filter");
  return print_listing(arguments, kConnectionsPath, fields,
                       some ? "No connection matches." : "No client is connected.",
                       {"ID", "PROTOCOL", "REMOTE", "USER", "AGE", "LINKS", "PREFETCH", "UNSETTLED", "OLDEST",
                        "STUCK", "CLIENT ID"},
                       [](const Json& each) {
                         return std::vector{shown(each.at("id")),
                                            shown(each.at("protocol")),
                                            shown(each.at("remote")),
                                            shown(each.at("user")),
                                            shown_seconds(each.at("age_seconds")),
                                            shown(each.at("links")),
                                            shown_prefetch(each),
                                            shown(each.at("unsettled")),
                                            shown_seconds(each.at("oldest_unsettled_seconds")),
                                            shown_seconds(each.at("stuck_seconds")),
                                            shown(each.at("client_id"))};
                       });
}

void print_connection(const Json& connection) {
  print_fields({{"ID", connection.at("id")},
                {"Protocol",
                 shown(connection.at("protocol")) + (connection.at("encrypted") == true ? " over TLS" : "")},
                {"Remote", connection.at("remote")},
                {"User", shown(connection.at("user"))},
                {"Client ID", shown(connection.at("client_id"))},
                {"Connected", fmt::format("{} ({} ago)", shown(connection.at("connected_at")),
                                          shown_seconds(connection.at("age_seconds")))}});
  std::vector<std::vector<std::string>> rows;
  for (const Json& link : connection.at("consumer_links"))
    rows.push_back({link.at("browsing") == true ? "browser" : "consumer", link.at("queue"),
                    link.at("consumer"), shown_prefetch(link), shown(link.at("unsettled")),
                    shown_seconds(link.at("oldest_unsettled_seconds")),
                    shown_seconds(link.at("stuck_seconds")), shown(link.at("selector"))});
  for (const Json& link : connection.at("producer_links"))
    rows.push_back({"producer", link.at("address").is_null() ? "(any)" : shown(link.at("address")), "-", "-",
                    "-", "-", "-", "-"});
  if (rows.empty()) return;
  print_line();
  print_table({"LINK", "QUEUE OR ADDRESS", "ID", "PREFETCH", "UNSETTLED", "OLDEST", "STUCK", "SELECTOR"},
              rows);
  if (connection.at("unsettled") > 0)
    print_note(fmt::format("`baton queue browse QUEUE --connection {}` shows the messages that it holds.",
                           shown(connection.at("id"))));
}

Exit print_one_connection(const Arguments& arguments) {
  const Json connection = AdminClient(arguments).get(named_path(kConnectionsPath, arguments, "ID"));
  report(arguments, connection, [&] { print_connection(connection); });
  return Exit::kDone;
}

Exit close_one_connection(const Arguments& arguments) {
  const Json answer =
      AdminClient(arguments).call("DELETE", named_path(kConnectionsPath, arguments, "ID"), nullptr);
  report(arguments, answer, [&] {
    print_line(fmt::format("Closed connection {}, and gave back {}.", shown(answer.at("id")),
                           messages_text(answer.at("unsettled"))));
  });
  return Exit::kDone;
}

}  // namespace

void add_connection_commands(Command& program) {
  Command& family = program.add("connection", "See who is connected, and close a connection");
  with_listing(family.add("list", "List the clients' connections"), "ID, remote address, user or client ID",
               "stuck (the default), oldest_unsettled, unsettled, links, age, remote, user or client_id")
      .option("--protocol", "PROTOCOL", "Only those that speak this: amqp or core")
      .option("--of-user", "NAME", "Only those of this user")
      .option("--queue", "NAME", "Only those with a link to this queue or address")
      .runs(print_connections);
  constexpr const char* kId = "As `baton connection list` shows it";
  family.add("show", "Show a connection's producers and consumers")
      .argument("ID", kId)
      .runs(print_one_connection);
  family.add("close", "Close a connection, whose messages then go to other consumers")
      .argument("ID", kId)
      .flag("--yes", "Has no effect: no message is lost, so it does not ask")
      .runs(close_one_connection);
  for (Command& command : family.subcommands) command.talks_to_member().reports();
}

}  // namespace baton::cli
