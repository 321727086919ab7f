#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "net/http.h"
#include "replication/gateway/definition.h"

namespace baton::cli {
namespace {

std::string gateway_target(const Arguments& arguments) {
  const std::string name = arguments.required("NAME");
  if (name.empty()) throw UsageError("the gateway's name is empty");
  return "/api/gateways/" + net::percent_encode(name);
}

std::string shown_pin(const Json& gateway) {
  if (gateway["receivers_sharing_ip_and_port"] == false) return "off";
  if (gateway["pinned_member_id"].is_null()) return "none yet";
  return fmt::format("{} (member {}, journal {})", shown(gateway["pinned_name"]),
                     shown(gateway["pinned_member_id"]), shown(gateway["pinned_journal_id"]));
}

std::string shown_parked(const Json& status) {
  if (status["parked"] == 0) return "";
  return fmt::format("{}, the last because {}", shown(status["parked"]), shown(status["last_parked_cause"]));
}

// A member of the first release answers without these fields.
std::string shown_unrouted(const Json& status) {
  if (status.value("unrouted", Json(0)) == 0) return "";
  return fmt::format("{} that no subscription took, the last to {}", shown(status["unrouted"]),
                     shown(status["last_unrouted_address"]));
}

void print_dispatchers(const Json& dispatchers) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& each : dispatchers) {
    rows.push_back({std::to_string(rows.size()), shown(each["state"]), shown(each["receiver_name"]),
                    shown(each["receiver_member_id"]), shown(each["sent"]), shown(each["in_flight"]),
                    shown(each.value("receiver_address", Json()))});
  }
  print_table({"DISPATCHER", "STATE", "RECEIVER", "MEMBER ID", "SENT", "IN FLIGHT", "ADDRESS"}, rows);
  for (std::size_t index = 0; index < dispatchers.size(); ++index) {
    for (const Json& met : dispatchers[index]["met"]) {
      print_line(fmt::format("Dispatcher {} met {} instead (member {}, journal {}).", index,
                             shown(met["name"]), shown(met["member_id"]), shown(met["journal_id"])));
    }
  }
}

void print_gateway(const Json& gateway) {
  print_fields({{"Gateway", shown(gateway["name"])},
                {"State", shown(gateway["state"])},
                {"Reason", shown(gateway["reason"])},
                {"Receiver", shown(gateway["receiver"])},
                {"Addresses", shown(gateway["addresses"])},
                {"Order by", shown(gateway["order_by"])},
                {"Pin", shown_pin(gateway)},
                {"Backlog", fmt::format("{}, {} of {}{}", messages_text(gateway["backlog"]),
                                        format_bytes(gateway["backlog_bytes"]),
                                        format_bytes(gateway["max_backlog_bytes"]),
                                        gateway["full"] == true ? ": producers are held back" : "")},
                {"Oldest", gateway["backlog"] == 0 ? "" : shown_seconds(gateway["oldest_age_seconds"])},
                {"Sent", shown(gateway["sent"])},
                {"Parked there", shown_parked(gateway)},
                {"Unrouted there", shown_unrouted(gateway)}});
  print_line();
  print_dispatchers(gateway["dispatchers"]);
}

Exit list_gateways(const Arguments& arguments) {
  const Json all = AdminClient(arguments).get("/api/gateways");
  report(arguments, all, [&] {
    if (all.empty()) return print_line("There are no gateways.");
    std::vector<std::vector<std::string>> rows;
    for (const Json& each : all) {
      rows.push_back({shown(each["name"]), shown(each["state"]), shown(each["receiver"]),
                      shown(each["backlog"]), shown_seconds(each["oldest_age_seconds"]),
                      shown(each["addresses"])});
    }
    print_table({"NAME", "STATE", "RECEIVER", "BACKLOG", "OLDEST", "ADDRESSES"}, rows);
  });
  return Exit::kDone;
}

Exit show_gateways(const Arguments& arguments) {
  const bool named = arguments.has("NAME");
  const Json answer = AdminClient(arguments).get(named ? gateway_target(arguments) : "/api/gateways");
  report(arguments, answer, [&] {
    if (named) return print_gateway(answer);
    if (answer.empty()) print_line("There are no gateways.");
    for (const Json& each : answer) {
      if (&each != &answer.front()) print_line();
      print_gateway(each);
    }
  });
  return Exit::kDone;
}

Exit show_gateway_receiver(const Arguments& arguments) {
  const Json receiver = AdminClient(arguments).get("/api/gateway-receiver");
  report(arguments, receiver, [&] {
    print_fields({{"Listening", shown(receiver["listening"])},
                  {"Received", shown(receiver["received"])},
                  {"Repeats dropped", shown(receiver["repeats_dropped"])},
                  {"Parked in " + shown(receiver["parking_queue"]), shown_parked(receiver)},
                  {"Unrouted", shown_unrouted(receiver)}});
    std::vector<std::vector<std::string>> rows;
    for (const Json& each : receiver["senders"]) {
      rows.push_back({shown(each["name"]), shown(each["from"]["group"]), shown(each["from"]["name"]),
                      shown(each["links"]), shown(each["received"])});
    }
    if (rows.empty()) return;
    print_line();
    print_table({"SENDER", "GROUP", "MEMBER", "LINKS", "RECEIVED"}, rows);
  });
  return Exit::kDone;
}

Command& with_sender_options(Command& command, bool creating) {
  const auto help = [creating](const std::string& text, const char* fallback) {
    return creating ? fmt::format("{} (default {})", text, fallback) : text;
  };
  return command.argument("NAME", "The gateway's name")
      .option("--receiver", "HOST:PORT,...",
              creating ? "The gateway port of each member at the other site, or a load balancer before them"
                       : "The other site's gateway ports; together they replace the list",
              creating ? Occurs::kAtLeastOnce : Occurs::kAnyNumber)
      .option("--address", "ADDRESS",
              creating ? "An address to copy, or a pattern with * and #"
                       : "An address or pattern to copy; together they replace the list",
              creating ? Occurs::kAtLeastOnce : Occurs::kAnyNumber)
      .option("--dispatcher-threads", "N", help("Threads, each with its own connection", "5"))
      .option("--batch-size", "N", help("The most messages in a batch", "500"))
      .option("--linger", "DURATION", help("How long a batch that is not full waits for more", "5ms"))
      .option("--timeout", "DURATION",
              help("How long a receiver may be silent before it counts as lost", "10s"))
      .option("--repin-after", "DURATION",
              help("Take another journal once the pinned one has been away this long; 0 for never", "0"))
      .option("--max-backlog", "SIZE", help("The backlog at which producers are held back", "1GiB"))
      .option("--relay", "true|false", help("Also copy messages that came from other sites", "true"));
}

// The settings that were given.
Json sender_fields(const Arguments& arguments) {
  Json fields = Json::object();
  const auto put = [&fields](const char* field, const auto& value) {
    if (value) fields[field] = *value;
  };
  const auto put_duration = [&](const char* field, const char* option) {
    if (const auto value = arguments.duration(option)) fields[field] = fmt::format("{}ms", value->count());
  };
  // The first release knows `receiver`, but not `receivers`.
  if (arguments.has("--receiver"))
    fields["receiver"] =
        gateway::receivers_text(gateway::parse_receivers("--receiver", arguments.texts("--receiver")));
  if (arguments.has("--address")) fields["addresses"] = arguments.texts("--address");
  put("dispatcher_threads", arguments.number("--dispatcher-threads"));
  put("order_by", arguments.text("--order-by"));
  put("receivers_sharing_ip_and_port", arguments.boolean("--receivers-sharing-ip-and-port"));
  put("batch_size", arguments.number("--batch-size"));
  put_duration("linger", "--linger");
  put_duration("timeout", "--timeout");
  put_duration("repin_after", "--repin-after");
  put("max_backlog", arguments.bytes("--max-backlog"));
  put("relay", arguments.boolean("--relay"));
  return fields;
}

Exit change_gateway(const Arguments& arguments, const std::string& method, const std::string& target,
                    const Json& fields, std::string_view done) {
  const Json answer = AdminClient(arguments).call(method, target, fields);
  report(arguments, answer,
         [&] { print_line(fmt::format("{} the gateway {}.", done, arguments.required("NAME"))); });
  return Exit::kDone;
}

Exit create_gateway(const Arguments& arguments) {
  Json fields = sender_fields(arguments);
  fields["name"] = arguments.required("NAME");
  fields["paused"] = arguments.has("--paused");
  return change_gateway(arguments, "POST", "/api/gateways", fields, "Created");
}

Exit update_gateway(const Arguments& arguments) {
  const Json fields = sender_fields(arguments);
  if (fields.empty()) throw UsageError("name a setting to change, such as --dispatcher-threads");
  return change_gateway(arguments, "PATCH", gateway_target(arguments), fields, "Updated");
}

Exit delete_gateway(const Arguments& arguments) {
  const Json gateway = AdminClient(arguments).get(gateway_target(arguments));
  confirm(arguments, fmt::format("Delete the gateway {}, and the {} that it has yet to send?",
                                 shown(gateway["name"]), messages_text(gateway["backlog"])));
  return change_gateway(arguments, "DELETE", gateway_target(arguments), Json::object(), "Deleted");
}

}  // namespace

void add_gateway_commands(Command& program) {
  Command& family = program.add("gateway", "Copy messages to another site");
  with_sender_options(
      family.add("create", "Create a sender, which copies every later message to its addresses"), true)
      .option("--order-by", "group|producer|address",
              "The key within which order holds (default group, or else the address)")
      .option("--receivers-sharing-ip-and-port", "true|false",
              "Pin all dispatchers to one receiver (default true)")
      .flag("--paused", "Collect a backlog, and send nothing until `resume`")
      .talks_to_member()
      .reports()
      .runs(create_gateway);
  with_sender_options(family.add("update", "Change a sender without reordering or repeating anything"), false)
      .talks_to_member()
      .reports()
      .runs(update_gateway);
  family.add("list", "List the senders").talks_to_member().reports().runs(list_gateways);
  family.add("status", "Show a sender's state, backlog, pin and dispatchers")
      .argument("NAME", "The gateway's name (default all)", Occurs::kOptional)
      .talks_to_member()
      .reports()
      .runs(show_gateways);
  family.add("receiver", "Show what other sites send here")
      .talks_to_member()
      .reports()
      .runs(show_gateway_receiver);

  const auto add_verb = [&family](const std::string& verb, std::string summary, const char* done) {
    family.add(verb, std::move(summary))
        .argument("NAME", "The gateway's name")
        .talks_to_member()
        .reports()
        .runs([verb, done](const Arguments& arguments) {
          return change_gateway(arguments, "POST", gateway_target(arguments) + "/" + verb, Json::object(),
                                done);
        });
  };
  add_verb("pause", "Stop sending, and let the backlog grow", "Paused");
  add_verb("resume", "Send again after a pause", "Resumed");
  add_verb("repin", "Take whichever journal answers; the batches in doubt may then arrive at both",
           "Unpinned");
  family.add("delete", "Delete a sender and its backlog")
      .argument("NAME", "The gateway's name")
      .talks_to_member()
      .reports()
      .asks_first()
      .runs(delete_gateway);
}

}  // namespace baton::cli
