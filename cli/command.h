#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "base/named_values.h"

// Commands as plain data, from which the parser, the man page, the completion and the reference are all made.
namespace baton::cli {

// A command that throws an Error ends with kFailed, and one that throws a UsageError with kWrongUsage.
enum class Exit { kDone = 0, kFailed = 1, kWrongUsage = 2, kCheckFailed = 3 };

// The values on the command line, by the names that the command declared: "NAME", "--limit".
using Arguments = NamedValues;

enum class Occurs { kOptional, kRequired, kAnyNumber, kAtLeastOnce };

struct Parameter {
  std::string name;  // "NAME" for a positional argument, "--limit" for an option or a flag.
  // What help calls an option's value, such as "N". Empty for a positional argument or a flag.
  std::string value;
  std::string help;
  Occurs occurs = Occurs::kOptional;

  [[nodiscard]] bool positional() const { return !name.starts_with('-'); }
};

// Summaries and help texts are short sentences without a full stop: "Delete every waiting message".
struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  std::list<Command> subcommands;
  std::function<Exit(const Arguments&)> action;  // Empty for a family such as `queue`.

  // Returns the new subcommand. The rest return this command, so that calls chain.
  Command& add(std::string subcommand, std::string subcommand_summary);

  Command& argument(std::string label, std::string help, Occurs occurs = Occurs::kRequired);
  // A `value` of N, SIZE, DURATION or HOST:PORT is checked before the command runs. An option whose value is
  // "true|false" may also be given bare, which means true.
  Command& option(std::string label, std::string value, std::string help, Occurs occurs = Occurs::kOptional);
  Command& flag(std::string label, std::string help);

  // --user and --password-file, for credentials_in().
  Command& logs_in();
  // The options of logs_in(), plus --admin, --config and the TLS options, for AdminClient. An option that the
  // command has already declared is left as it is.
  Command& talks_to_member();
  // --json, for report().
  Command& reports();
  // --yes, for confirm().
  Command& asks_first();

  void runs(std::function<Exit(const Arguments&)> function) { action = std::move(function); }
};

struct CommandEntry {
  std::string path;  // "baton queue list"
  const Command* command;
};

// The command and all below it, in the order of the help text.
std::vector<CommandEntry> entries_of(const Command& command, const std::string& path);

// Parses the command line, runs the command that it names and reports its errors.
Exit run(const Command& program, int argc, const char* const* argv);

}  // namespace baton::cli
