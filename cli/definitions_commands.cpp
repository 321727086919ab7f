#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "broker/definitions/definitions.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "config/text_file.h"
#include "replication/compression.h"

namespace baton::cli {
namespace {

constexpr Duration kDefinitionsTimeout = 5min;

Exit export_definitions(const Arguments& arguments) {
  const std::string text =
      AdminClient(arguments).call("GET", "/api/definitions", nullptr, kDefinitionsTimeout).at("text");
  if (const auto file = arguments.text("--out")) {
    config::replace_text_file(*file, text);
  } else if (!(std::cout << text << std::flush)) {
    throw Error("cannot write the definitions to standard output");
  }
  return Exit::kDone;
}

std::string change_line(const Json& change) {
  const std::uint64_t messages = change.at("messages");
  const std::string detail = change.at("detail");
  return fmt::format("{} {}.\"{}\"{}{}", shown(change.at("action")), shown(change.at("section")),
                     shown(change.at("name")), detail.empty() ? "" : ": " + detail,
                     messages == 0 ? "" : fmt::format(" (deletes up to {})", messages_text(messages)));
}

Exit apply_definitions_file(const Arguments& arguments) {
  const std::string file = arguments.required("FILE");
  const std::string text = config::read_text_file(file);
  std::ignore = definitions::read_definitions(text, file);
  AdminClient client(arguments);
  Json fields{{"text_zstd", to_base64(message::compress(text))},
              {"file", file},
              {"prune", arguments.has("--prune")},
              {"dry_run", true}};
  Json changes = client.call("POST", "/api/definitions", fields, kDefinitionsTimeout);
  const bool dry_run = arguments.has("--dry-run");
  if (!dry_run && !changes.empty()) {
    std::uint64_t messages = 0;
    for (const Json& change : changes) {
      messages += change.at("messages").get<std::uint64_t>();
      if (change.at("messages") != 0 && !arguments.has("--yes")) print_note(change_line(change));
    }
    if (messages > 0) confirm(arguments, fmt::format("Delete up to {}?", messages_text(messages)));
    fields.update({{"dry_run", false}, {"delete_messages", messages > 0 || arguments.has("--yes")}});
    changes = client.call("POST", "/api/definitions", fields, kDefinitionsTimeout);
  }
  report(arguments, changes, [&] {
    for (const Json& change : changes) print_line(change_line(change));
    print_line(changes.empty() ? "Nothing to change."
               : dry_run       ? "This was a dry run, and nothing has changed."
                               : "Applied.");
  });
  return Exit::kDone;
}

}  // namespace

void add_definitions_commands(Command& program) {
  Command& family =
      program.add("definitions", "Keep queues, policies, diverts, gateways, users and rights in one file");
  family.add("export", "Write them all as TOML")
      .option("--out", "FILE", "Write to this file, which only its owner can read")
      .talks_to_member()
      .runs(export_definitions);
  family.add("apply", "Make the changes that a file asks for")
      .argument("FILE", "The definitions")
      .flag("--dry-run", "Only show the changes")
      .flag("--prune", "Also delete what the file lacks, except what clients have made")
      .talks_to_member()
      .asks_first()
      .reports()
      .runs(apply_definitions_file);
}

}  // namespace baton::cli
