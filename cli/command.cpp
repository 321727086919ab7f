#include "cli/command.h"

#include <algorithm>

namespace baton::cli {

Command& Command::add(std::string subcommand, std::string subcommand_summary) {
  return subcommands.emplace_back(Command{std::move(subcommand), std::move(subcommand_summary)});
}

Command& Command::argument(std::string label, std::string help, Occurs occurs) {
  return option(std::move(label), "", std::move(help), occurs);
}

Command& Command::option(std::string label, std::string value, std::string help, Occurs occurs) {
  if (std::ranges::find(parameters, label, &Parameter::name) == parameters.end())
    parameters.push_back({std::move(label), std::move(value), std::move(help), occurs});
  return *this;
}

Command& Command::flag(std::string label, std::string help) {
  return option(std::move(label), "", std::move(help));
}

Command& Command::logs_in() {
  return option("--user", "NAME", "Log in as this user (default $BATON_USER)")
      .option("--password-file", "FILE", "Read the user's password here (default $BATON_PASSWORD)");
}

Command& Command::talks_to_member() {
  return option("--admin", "HOST:PORT", "The member's admin port (default 127.0.0.1:8161)")
      .option("--config", "FILE", "The member's settings, which give its admin port and TLS")
      .logs_in()
      .flag("--tls", "Use TLS, and trust the system's authorities")
      .option("--ca-file", "FILE", "Use TLS, and trust these authorities");
}

Command& Command::reports() { return flag("--json", "Print JSON"); }

Command& Command::asks_first() { return flag("--yes", "Do not ask first"); }

std::vector<CommandEntry> entries_of(const Command& command, const std::string& path) {
  std::vector<CommandEntry> all{{path, &command}};
  for (const Command& subcommand : command.subcommands)
    for (CommandEntry& entry : entries_of(subcommand, path + " " + subcommand.name))
      all.push_back(std::move(entry));
  return all;
}

}  // namespace baton::cli
