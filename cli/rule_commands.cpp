#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/named_things.h"
#include "cli/output.h"
#include "cli/policy_options.h"

namespace baton::cli {
namespace {

std::string policy_text(const Json& policy) {
  std::vector<std::string> parts;
  for (const config::PolicyField& field : config::policy_fields())
    if (const std::string value = shown_field(policy, field); !value.empty())
      parts.push_back(fmt::format("{} {}", field.name, value));
  return fmt::format("{}", fmt::join(parts, ", "));
}

Exit set_pattern_policy(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).call("PUT", named_path("/api/policies", arguments, "PATTERN"),
                                                  policy_from(arguments));
  report(arguments, answer, [&] {
    print_line(fmt::format("The policy for {} is: {}.", shown(answer.at("pattern")),
                           policy_text(answer.at("policy"))));
  });
  return Exit::kDone;
}

Exit list_pattern_policies(const Arguments& arguments) {
  return list_from(arguments, "/api/policies", "No pattern has a policy.", {"PATTERN", "POLICY"},
                   [](const Json& each) {
                     return std::vector{shown(each.at("pattern")), policy_text(each.at("policy"))};
                   });
}

Exit create_divert(const Arguments& arguments) {
  Json fields = fields_from(arguments, {"--from", "--to", "--selector", "--kind"});
  fields["exclusive"] = arguments.has("--exclusive");
  const Json answer =
      AdminClient(arguments).call("PUT", named_path("/api/diverts", arguments, "NAME"), fields);
  report(arguments, answer, [&] {
    print_line(fmt::format("Messages to {} now go to {} {}.", shown(answer.at("from")),
                           shown(answer.at("to")), arguments.has("--exclusive") ? "instead" : "too"));
  });
  return Exit::kDone;
}

Exit list_diverts(const Arguments& arguments) {
  return list_from(arguments, "/api/diverts", "There are no diverts.",
                   {"NAME", "FROM", "TO", "EXCLUSIVE", "SELECTOR"}, [](const Json& each) {
                     return std::vector{shown(each.at("name")), shown(each.at("from")), shown(each.at("to")),
                                        shown(each.at("exclusive")), shown(each.at("selector"))};
                   });
}

}  // namespace

void add_policy_commands(Command& program) {
  constexpr const char* kPattern = "An address, or a pattern such as 'orders.#'";
  Command& family = program.add("policy", "Set the policy of all queues whose address matches a pattern");
  with_policy(family.add("set", "Set some fields; the others stay").argument("PATTERN", kPattern), true)
      .runs(set_pattern_policy);
  family.add("list", "List the patterns with their fields").runs(list_pattern_policies);
  family.add("delete", "Delete a pattern's policy")
      .argument("PATTERN", kPattern)
      .runs([](const Arguments& arguments) {
        return delete_named(arguments, "/api/policies", "PATTERN", "the policy for");
      });
  for (Command& command : family.subcommands) command.talks_to_member().reports();
}

void add_divert_commands(Command& program) {
  Command& family = program.add("divert", "Send an address's messages to another address");
  family.add("create", "Create a divert")
      .argument("NAME", "Its name")
      .option("--from", "ADDRESS", "The address, or a pattern", Occurs::kRequired)
      .option("--to", "ADDRESS", "The address that gets the messages too", Occurs::kRequired)
      .option("--selector", "EXPRESSION", "Only the messages that match this JMS selector")
      .flag("--exclusive", "The first address does not get these messages")
      .option("--kind", "queue|topic", "What the other address is, if it may be both or does not exist")
      .runs(create_divert);
  family.add("list", "List the diverts").runs(list_diverts);
  family.add("delete", "Delete a divert").argument("NAME", "Its name").runs([](const Arguments& arguments) {
    return delete_named(arguments, "/api/diverts", "NAME", "the divert");
  });
  for (Command& command : family.subcommands) command.talks_to_member().reports();
}

}  // namespace baton::cli
