#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "broker/admin/policy_json.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/policy_options.h"
#include "net/http.h"

namespace baton::cli {
namespace {

// For commands that may go through millions of messages.
constexpr Duration kBulkTimeout = 1h;

std::string queue_path(const Arguments& arguments) {
  const std::string name = arguments.required("NAME");
  if (name.empty()) throw UsageError("the queue's name is empty");
  return "/api/queues/" + net::percent_encode(name);
}

std::string queue_notes(const Json& queue) {
  std::vector<std::string> notes;
  if (queue.at("kind") == "topic") notes.emplace_back("topic");
  if (queue.at("kind") == "subscription") notes.push_back("subscription to " + shown(queue.at("address")));
  if (queue.at("kind") == "queue" && queue.at("address") != queue.at("name"))
    notes.push_back("on " + shown(queue.at("address")));
  for (const char* mark : {"temporary", "paused", "full"})
    if (queue.at(mark) == true) notes.emplace_back(mark);
  return fmt::format("{}", fmt::join(notes, ", "));
}

std::string oldest_of(const Json& queue) {
  return queue.at("depth") == 0 ? "-" : shown_seconds(queue.at("oldest_age_seconds"));
}

Exit send_policy(const Arguments& arguments, const std::string& method) {
  Json fields = policy_from(arguments);
  const bool changes = !fields.empty();
  if (method == "PATCH" && !changes)
    throw UsageError("name what to change (see `baton queue update --help`)");
  if (arguments.has("--topic")) fields["topic"] = true;
  if (arguments.has("--queue")) fields["queue"] = true;
  fields.update(fields_from(arguments, {"--selector"}));
  const Json answer = AdminClient(arguments).call(method, queue_path(arguments), fields);
  report(arguments, answer, [&] {
    const char* verb = answer.at("created") == true ? "Created"
                       : changes                    ? "Changed the policy of"
                                                    : "There already is";
    print_line(fmt::format("{} {}.", verb, shown(answer.at("name"))));
  });
  return Exit::kDone;
}

Exit print_queue_list(const Arguments& arguments) {
  const Json queues = AdminClient(arguments).get("/api/queues");
  report(arguments, queues, [&] {
    if (queues.empty()) return print_line("There are no queues.");
    std::vector<std::vector<std::string>> rows;
    for (const Json& queue : queues)
      rows.push_back({queue.at("name"), shown(queue.at("depth")), shown(queue.at("in_flight")),
                      shown(queue.at("scheduled")), shown(queue.at("consumers")), oldest_of(queue),
                      queue_notes(queue)});
    print_table({"NAME", "DEPTH", "IN FLIGHT", "SCHEDULED", "CONSUMERS", "OLDEST", "NOTES"}, rows);
  });
  return Exit::kDone;
}

void print_queue(const Json& queue) {
  const Json& policy = queue.at("policy");
  if (policy.is_null())
    return print_line(shown(queue.at("name")) + " is a topic, whose subscriptions hold its messages.");
  std::vector<std::pair<std::string, std::string>> fields{
      {"Name", queue.at("name")},
      {"Notes", queue_notes(queue)},
      {"Selector", queue.at("selector").is_null() ? "" : shown(queue.at("selector"))},
      {"Depth", fmt::format("{} ({}), {} in flight, {} scheduled", shown(queue.at("depth")),
                            format_bytes(queue.at("bytes")), shown(queue.at("in_flight")),
                            shown(queue.at("scheduled")))},
      {"Oldest", oldest_of(queue)},
      {"Since going live",
       fmt::format("{} added, {} acknowledged, {} expired, {} dead-lettered, {} dropped",
                   shown(queue.at("added")), shown(queue.at("acknowledged")), shown(queue.at("expired")),
                   shown(queue.at("dead_lettered")), queue.value("dropped", std::uint64_t{0}))},
  };
  const Json sources = queue.value("policy_sources", Json::object());
  const Json usual = admin::policy_json(config::as_change({}), false);
  std::size_t number = 0;
  for (const config::PolicyField& field : config::policy_fields()) {
    const std::string value = shown_field(policy, field);
    const std::string source = sources.value(std::string(field.name), "settings");
    // The later fields would only fill the page while nothing sets them.
    const bool plain = source == "settings" && value == shown_field(usual, field);
    if (value.empty() || (number++ >= config::kPolicyFieldsAtLevel1 && plain)) continue;
    std::string label(field.name == "dead_letter_queue" ? "dead-letter_queue" : field.name);
    std::ranges::replace(label, '_', ' ');
    label.front() = static_cast<char>(std::toupper(label.front()));
    fields.emplace_back(
        label, fmt::format("{} (from {})", value, source.starts_with("pattern") ? source : "the " + source));
  }
  print_fields(fields);
  std::vector<std::vector<std::string>> rows;
  for (const Json& client : queue.at("clients"))
    rows.push_back({client.at("client"), shown(client.at("in_flight")), shown(client.at("browsing")),
                    shown(client.at("selector"))});
  if (rows.empty()) return;
  print_line();
  print_table({"CONSUMER", "IN FLIGHT", "BROWSING", "SELECTOR"}, rows);
}

Exit print_one_queue(const Arguments& arguments) {
  const Json queue = AdminClient(arguments).get(queue_path(arguments));
  report(arguments, queue, [&] { print_queue(queue); });
  return Exit::kDone;
}

Exit print_browsed(const Arguments& arguments) {
  Json fields = fields_from(arguments, {"--selector", "--limit", "--max-body-bytes"});
  if (!arguments.has("--json") && !fields.contains("max_body_bytes")) fields["max_body_bytes"] = "80";
  std::string target = queue_path(arguments) + "/messages";
  char separator = '?';
  for (const auto& [field, value] : fields.items())
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), field, net::percent_encode(shown(value)));

  const Json messages = AdminClient(arguments).call("GET", target, nullptr, kBulkTimeout);
  report(arguments, messages, [&] {
    if (messages.empty()) return print_line("No messages are waiting.");
    std::vector<std::vector<std::string>> rows;
    for (const Json& message : messages) {
      const Json& origin = message.at("origin");
      rows.push_back(
          {shown(message.at("message_id")), message.at("sent_at"), shown(message.at("failed_deliveries")),
           origin.is_null() ? "-"
                            : fmt::format("{} ({})", shown(origin.at("queue")), shown(origin.at("cause"))),
           shown_body(message)});
    }
    print_table({"MESSAGE ID", "SENT", "FAILED", "ORIGIN", "BODY"}, rows);
  });
  return Exit::kDone;
}

// POSTs `action` with the selection, and reports the count in the answer's `field`.
Exit act_on_messages(const Arguments& arguments, const char* action, const char* field,
                     std::string_view verb) {
  Json fields = fields_from(arguments, {"--to", "--selector", "--limit"});
  if (const auto to = arguments.text("TO")) fields["to"] = *to;
  const Json answer = AdminClient(arguments).call("POST", fmt::format("{}/{}", queue_path(arguments), action),
                                                  fields, kBulkTimeout);
  report(arguments, answer,
         [&] { print_line(fmt::format("{} {}.", verb, messages_text(answer.at(field)))); });
  return Exit::kDone;
}

// Fetches the queue first, so that the question shows its figures and a wrong name is reported before it.
void confirm_loss(const Arguments& arguments, std::string_view what) {
  if (arguments.has("--yes")) return;
  const Json queue = AdminClient(arguments).get(queue_path(arguments));
  confirm(arguments, queue.at("kind") == "topic"
                         ? fmt::format("{} is a topic, whose subscriptions hold its messages. {}",
                                       shown(queue.at("name")), what)
                         : fmt::format("{} holds {}. {}", shown(queue.at("name")),
                                       messages_text(queue.at("depth")), what));
}

Exit purge_messages(const Arguments& arguments) {
  const bool some = arguments.has("--selector") || arguments.has("--limit");
  confirm_loss(arguments, some ? "Delete the selected ones?" : "Delete all that are waiting or scheduled?");
  return act_on_messages(arguments, "purge", "purged", "Purged");
}

Exit move_to_queue(const Arguments& arguments) {
  if (arguments.has("TO") == arguments.has("--to"))
    throw UsageError("name one queue to move the messages to");
  return act_on_messages(arguments, "move", "moved", "Moved");
}

Exit remove_queue(const Arguments& arguments) {
  confirm_loss(arguments, "Delete it, with all of them?");
  const Json answer = AdminClient(arguments).call("DELETE", queue_path(arguments), nullptr, kBulkTimeout);
  report(arguments, answer, [&] {
    print_line(
        fmt::format("Deleted {}, with {}.", shown(answer.at("name")), messages_text(answer.at("deleted"))));
  });
  return Exit::kDone;
}

Exit pause_or_resume_queue(const Arguments& arguments, bool paused) {
  const Json answer =
      AdminClient(arguments).call("POST", queue_path(arguments) + (paused ? "/pause" : "/resume"), nullptr);
  report(arguments, answer,
         [&] { print_line(fmt::format("{} {}.", paused ? "Paused" : "Resumed", shown(answer.at("name")))); });
  return Exit::kDone;
}

Command& with_selection(Command& command, const std::string& default_limit = "all") {
  return command.option("--selector", "EXPRESSION", "Only the messages that match this JMS selector")
      .option("--limit", "N", "At most this many (default " + default_limit + ")");
}

}  // namespace

void add_queue_commands(Command& program) {
  Command& family = program.add("queue", "Manage queues and topics, through any member");
  const auto named = [&](const char* name, const char* summary) -> Command& {
    return family.add(name, summary).argument("NAME", "A queue, a topic, or a subscription as TOPIC::NAME");
  };
  with_policy(named("create", "Create a queue, or set the policy of one that exists"))
      .flag("--topic", "Create a topic")
      .flag("--queue", "Create a queue, also on a pattern, or on a new address under topic_by_default")
      .option("--selector", "EXPRESSION",
              "It takes only such messages. For a subscription, exactly as its application writes it")
      .runs([](const Arguments& arguments) { return send_policy(arguments, "PUT"); });
  with_policy(named("update", "Change the policy of a queue")).runs([](const Arguments& arguments) {
    return send_policy(arguments, "PATCH");
  });
  family.add("list", "List the queues with their depths").runs(print_queue_list);
  named("show", "Show a queue, its policy and its consumers").runs(print_one_queue);
  with_selection(named("browse", "Show waiting messages without taking them"), "20")
      .option("--max-body-bytes", "SIZE",
              "Cut bodies at this size, up to 1MiB (default 80, or 4KiB with --json)")
      .runs(print_browsed);
  with_selection(named("purge", "Delete waiting messages, and scheduled ones too unless some are selected"))
      .asks_first()
      .runs(purge_messages);
  with_selection(named("move", "Move waiting messages to another queue"))
      .argument("TO", "The queue that takes them", Occurs::kOptional)
      .option("--to", "NAME", "The same, as an option")
      .runs(move_to_queue);
  with_selection(named("retry", "Send dead letters back to the queues that they came from"))
      .runs([](const Arguments& arguments) {
        return act_on_messages(arguments, "retry", "retried", "Sent back");
      });
  named("pause", "Stop delivering; producers carry on").runs([](const Arguments& arguments) {
    return pause_or_resume_queue(arguments, true);
  });
  named("resume", "Deliver again").runs([](const Arguments& arguments) {
    return pause_or_resume_queue(arguments, false);
  });
  named("delete", "Delete a queue with its messages").asks_first().runs(remove_queue);
  for (Command& command : family.subcommands) command.talks_to_member().reports();
}

}  // namespace baton::cli
