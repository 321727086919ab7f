#include "cli/queue_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "broker/admin/policy_json.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/policy_options.h"
#include "net/http.h"

namespace baton::cli {
namespace {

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
  const bool some = arguments.has("--filter") || arguments.has("--kind");
  return print_listing(
      arguments, "/api/queues", fields_from(arguments, {"--kind"}),
      some ? "No queue matches." : "There are no queues.",
      {"NAME", "DEPTH", "IN FLIGHT", "SCHEDULED", "CONSUMERS", "OLDEST", "SIZE", "GROWTH", "NOTES"},
      [](const Json& queue) {
        const double growth = queue.value("growth", 0.0);
        return std::vector<std::string>{queue.at("name"),
                                        shown(queue.at("depth")),
                                        shown(queue.at("in_flight")),
                                        shown(queue.at("scheduled")),
                                        shown(queue.at("consumers")),
                                        oldest_of(queue),
                                        format_bytes(queue.at("bytes")),
                                        growth == 0 ? "-" : fmt::format("{:+}/s", growth),
                                        queue_notes(queue)};
      });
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
                    shown(client.at("selector")), shown(client.value("connection", Json())),
                    shown_prefetch(client), shown_seconds(client.value("stuck_seconds", Json()))});
  if (rows.empty()) return;
  print_line();
  print_table({"CONSUMER", "IN FLIGHT", "BROWSING", "SELECTOR", "CONNECTION", "PREFETCH", "STUCK"}, rows);
}

Exit print_one_queue(const Arguments& arguments) {
  const Json queue = AdminClient(arguments).get(queue_path(arguments));
  report(arguments, queue, [&] { print_queue(queue); });
  return Exit::kDone;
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

}  // namespace

std::string queue_path(const Arguments& arguments) {
  const std::string name = arguments.required("NAME");
  if (name.empty()) throw UsageError("the queue's name is empty");
  return "/api/queues/" + net::percent_encode(name);
}

Command& add_for_a_queue(Command& family, const char* name, const char* summary) {
  return family.add(name, summary).argument("NAME", "A queue, a topic, or a subscription as TOPIC::NAME");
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

void add_queue_commands(Command& program) {
  Command& family = program.add("queue", "Manage queues and topics, through any member");
  const auto named = std::bind_front(add_for_a_queue, std::ref(family));
  with_policy(named("create", "Create a queue, or set the policy of one that exists"))
      .flag("--topic", "Create a topic")
      .flag("--queue", "Create a queue, also on a pattern, or on a new address under topic_by_default")
      .option("--selector", "EXPRESSION",
              "It takes only such messages. For a subscription, exactly as its application writes it")
      .runs([](const Arguments& arguments) { return send_policy(arguments, "PUT"); });
  with_policy(named("update", "Change the policy of a queue")).runs([](const Arguments& arguments) {
    return send_policy(arguments, "PATCH");
  });
  with_listing(family.add("list", "List the queues with their depths"), "name or address",
               "name (the default), depth, growth, in_flight, scheduled, bytes, consumers, oldest_age, "
               "in_rate or out_rate")
      .option("--kind", "KIND", "Only those of this kind: queue, topic or subscription")
      .runs(print_queue_list);
  named("show", "Show a queue, its policy and its consumers").runs(print_one_queue);
  add_queue_message_commands(family);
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
