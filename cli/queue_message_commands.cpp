#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/admin_client.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/policy_options.h"
#include "cli/queue_commands.h"
#include "net/http.h"

namespace baton::cli {
namespace {

void print_messages(const Json& messages) {
  const std::string state = messages.front().value("state", "waiting");
  std::vector<std::string> headings{"MESSAGE ID", "SENT", "FAILED", "ORIGIN", "ID"};
  if (state == "scheduled") headings.emplace_back("DUE");
  if (state == "in-flight") headings.insert(headings.end(), {"CONSUMER", "HELD FOR"});
  headings.emplace_back("BODY");
  std::vector<std::vector<std::string>> rows;
  for (const Json& message : messages) {
    const Json& origin = message.at("origin");
    auto& row = rows.emplace_back(std::vector<std::string>{
        shown(message.at("message_id")), message.at("sent_at"), shown(message.at("failed_deliveries")),
        origin.is_null() ? "-" : fmt::format("{} ({})", shown(origin.at("queue")), shown(origin.at("cause"))),
        shown(message.value("id", Json()))});
    if (state == "scheduled") row.push_back(shown(message.at("due_at")));
    if (state == "in-flight") {
      const Json& holder = message.at("holder");
      row.push_back(holder.is_null() ? "a transaction" : shown(holder.at("consumer")));
      row.push_back(holder.is_null() ? "-" : shown_seconds(holder.at("held_seconds")));
    }
    row.push_back(shown_body(message));
  }
  print_table(headings, rows);
}

Exit print_browsed(const Arguments& arguments) {
  Json fields = fields_from(arguments, {"--selector", "--limit", "--max-body-bytes", "--state", "--offset",
                                        "--consumer", "--connection"});
  if (!arguments.has("--json") && !fields.contains("max_body_bytes")) fields["max_body_bytes"] = "80";
  const Json messages = AdminClient(arguments).call(
      "GET", with_query(queue_path(arguments) + "/messages", fields), nullptr, kBulkTimeout);
  report(arguments, messages, [&] {
    const bool held = arguments.has("--consumer") || arguments.has("--connection");
    const std::string state = arguments.text("--state").value_or(held ? "in-flight" : "waiting");
    if (messages.empty() && state == "waiting")
      print_note("`--state in-flight` and `--state scheduled` show the queue's other messages.");
    messages.empty()
        ? print_line(fmt::format("No messages are {}.", state == "in-flight" ? "in flight" : state))
        : print_messages(messages);
  });
  return Exit::kDone;
}

// The path of the message that --id names, if it is given.
std::optional<std::string> message_path(const Arguments& arguments) {
  const auto id = arguments.filled_text("--id");
  if (!id) return std::nullopt;
  if (arguments.has("--selector") || arguments.has("--limit"))
    throw UsageError("--id goes with neither --selector nor --limit");
  return queue_path(arguments) + "/messages/" + net::percent_encode(*id);
}

Exit report_count(const Arguments& arguments, const Json& answer, const char* field, std::string_view verb) {
  report(arguments, answer,
         [&] { print_line(fmt::format("{} {}.", verb, messages_text(answer.at(field)))); });
  return Exit::kDone;
}

// POSTs `action` with the selection, and reports the count in the answer's `field`.
Exit act_on_messages(const Arguments& arguments, const char* action, const char* field,
                     std::string_view verb) {
  Json fields = fields_from(arguments, {"--to", "--selector", "--limit"});
  if (const auto to = arguments.text("TO")) fields["to"] = *to;
  const std::string path =
      fmt::format("{}/{}", message_path(arguments).value_or(queue_path(arguments)), action);
  return report_count(arguments, AdminClient(arguments).call("POST", path, fields, kBulkTimeout), field,
                      verb);
}

Exit purge_messages(const Arguments& arguments) {
  if (const auto path = message_path(arguments)) {
    confirm_loss(arguments, "Delete that one?");
    return report_count(arguments, AdminClient(arguments).call("DELETE", *path, nullptr), "deleted",
                        "Deleted");
  }
  const bool some = arguments.has("--selector") || arguments.has("--limit");
  confirm_loss(arguments, some ? "Delete the selected ones?" : "Delete all that are waiting or scheduled?");
  return act_on_messages(arguments, "purge", "purged", "Purged");
}

Exit move_to_queue(const Arguments& arguments) {
  if (arguments.has("TO") == arguments.has("--to"))
    throw UsageError("name one queue to move the messages to");
  return act_on_messages(arguments, "move", "moved", "Moved");
}

Command& with_selector(Command& command, const std::string& default_limit) {
  return command.option("--selector", "EXPRESSION", "Only the messages that match this JMS selector")
      .option("--limit", "N", "At most this many (default " + default_limit + ")");
}

Command& with_selection(Command& command) {
  return with_selector(command, "all")
      .option("--id", "ID", "Only the waiting or scheduled message with this ID, as `queue browse` shows it");
}

}  // namespace

void add_queue_message_commands(Command& family) {
  with_selector(add_for_a_queue(family, "browse", "Show messages without taking them"), "20")
      .option("--state", "STATE", "waiting (the default), scheduled or in-flight")
      .option("--connection", "ID", "Only those that this connection holds")
      .option("--consumer", "ID", "Only those that this consumer holds")
      .option("--offset", "N", "Skip this many first")
      .option("--max-body-bytes", "SIZE",
              "Cut bodies at this size, up to 1MiB (default 80, or 4KiB with --json)")
      .runs(print_browsed);
  with_selection(add_for_a_queue(family, "purge",
                                 "Delete waiting messages, and scheduled ones too unless some are selected"))
      .asks_first()
      .runs(purge_messages);
  with_selection(add_for_a_queue(family, "move", "Move waiting messages to another queue"))
      .argument("TO", "The queue that takes them", Occurs::kOptional)
      .option("--to", "NAME", "The same, as an option")
      .runs(move_to_queue);
  with_selection(add_for_a_queue(family, "retry", "Send dead letters back to the queues that they came from"))
      .runs([](const Arguments& arguments) {
        return act_on_messages(arguments, "retry", "retried", "Sent back");
      });
}

}  // namespace baton::cli
