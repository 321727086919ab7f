// The only file that includes CLI11, which is slow to compile.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <utility>

#include "base/error.h"
#include "base/parse.h"
#include "base/release.h"
#include "cli/admin_client.h"
#include "cli/command.h"
#include "cli/output.h"

namespace baton::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  if (!parameter.positional() && parameter.value.empty())
    return app.add_flag(parameter.name, parameter.help)->disable_flag_override();
  CLI::Option* option = app.add_option(parameter.name, CLI::callback_t{}, parameter.help);
  option->type_name(parameter.value);
  if (parameter.value == "true|false") option->expected(0, 1);
  if (parameter.occurs == Occurs::kAnyNumber || parameter.occurs == Occurs::kAtLeastOnce) {
    // A repeated option takes one value each time, so that it cannot swallow a positional argument.
    option->expected(1, -1)->allow_extra_args(parameter.positional());
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  return option->required(parameter.occurs == Occurs::kRequired || parameter.occurs == Occurs::kAtLeastOnce);
}

void declare(CLI::App& app, const Command& command) {
  for (const Parameter& parameter : command.parameters) declare(app, parameter);
  for (const Command& subcommand : command.subcommands)
    declare(*app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands"), subcommand);
  app.require_subcommand(0, 1);
}

// The innermost command that the command line has named so far.
struct Chosen {
  const Command* command;
  const CLI::App* app;
  std::string path;
};

Chosen chosen_in(const Command& program, const CLI::App& root) {
  Chosen chosen{&program, &root, program.name};
  while (!chosen.app->get_subcommands().empty()) {
    chosen.app = chosen.app->get_subcommands().front();
    chosen.command = &*std::ranges::find(chosen.command->subcommands, chosen.app->get_name(), &Command::name);
    chosen.path += " " + chosen.command->name;
  }
  return chosen;
}

// Values are checked before the command runs, so that the error names the option as it was typed and comes
// before any question or change.
void check_value(const Parameter& parameter, const std::string& value) {
  const Arguments given(Arguments::Values{{parameter.name, {value}}});
  if (parameter.value == "N") (void)given.number(parameter.name);
  if (parameter.value == "SIZE") (void)given.bytes(parameter.name);
  if (parameter.value == "DURATION") (void)given.duration(parameter.name);
  if (parameter.value == "HOST:PORT") (void)given.address(parameter.name);
}

Arguments arguments_of(const Chosen& chosen) {
  Arguments::Values values;
  for (const Parameter& parameter : chosen.command->parameters) {
    const CLI::Option* option = chosen.app->get_option(parameter.name);
    if (option->count() == 0) continue;
    auto& given = values[parameter.name] = option->results();
    if (parameter.value == "true|false" && given.back().empty()) given.back() = "true";
    for (const std::string& value : given) check_value(parameter, value);
  }
  return Arguments(std::move(values));
}

std::string explain_extra(const std::string& word, const Command& command) {
  const bool is_option = word.starts_with('-');
  std::vector<std::string> options;
  std::vector<std::string> commands;
  for (const Parameter& parameter : command.parameters)
    if (!parameter.positional()) options.push_back(parameter.name);
  for (const Command& subcommand : command.subcommands) commands.push_back(subcommand.name);
  const auto takes = [&](std::string_view option) { return std::ranges::count(options, option) > 0; };

  if (takes(word)) return fmt::format("{} comes after the command", word);
  if (word.ends_with(".toml") && takes("--config")) return fmt::format("write --config before {}", word);
  if (!is_option && commands.empty()) return fmt::format("did not expect \"{}\"", word);
  const std::string unknown = fmt::format("unknown {} \"{}\"", is_option ? "option" : "command", word);
  if (const std::string guess = did_you_mean(word, is_option ? options : commands); !guess.empty())
    return unknown + guess;
  return is_option ? unknown : fmt::format("{}; there are {}", unknown, fmt::join(commands, ", "));
}

std::string explain(const CLI::ParseError& error, const CLI::App& root, const Command& chosen) {
  const std::vector<std::string> extras = root.remaining(/*recurse=*/true);
  if (extras.empty()) return error.what();
  return explain_extra(extras.front().substr(0, extras.front().find('=')), chosen);
}

// The arguments in reverse order, as CLI11 takes them. `baton help queue` and `baton version` are turned into
// --help and --version.
std::vector<std::string> words_of(int argc, const char* const* argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && (words.front() == "help" || words.front() == "version")) {
    words.push_back("--" + words.front());
    words.erase(words.begin());
  }
  std::ranges::reverse(words);
  return words;
}

Exit parse_and_run(const Command& program, int argc, const char* const* argv) {
  CLI::App root(program.summary, program.name);
  root.set_version_flag("--version", fmt::format("{} {}", program.name, kRelease));
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare(root, program);
  try {
    root.parse(words_of(argc, argv));
  } catch (const CLI::Success& request_for_help) {
    root.exit(request_for_help);
    return Exit::kDone;
  } catch (const CLI::ParseError& error) {
    const Chosen chosen = chosen_in(program, root);
    throw UsageError("{} (see `{} --help`)", explain(error, root, *chosen.command), chosen.path);
  }
  const Chosen chosen = chosen_in(program, root);
  if (chosen.command->action) return chosen.command->action(arguments_of(chosen));
  fmt::print(stderr, "{}", root.help());
  return Exit::kWrongUsage;
}

}  // namespace

Exit run(const Command& program, int argc, const char* const* argv) {
  try {
    return parse_and_run(program, argc, argv);
  } catch (const UsageError& error) {
    print_note(fmt::format("{}: {}", program.name, error.what()));
    return Exit::kWrongUsage;
  } catch (const Unreachable& error) {
    print_note(fmt::format("{}: {}. Start it, or name another member with --config or --admin", program.name,
                           error.what()));
    return Exit::kFailed;
  } catch (const std::exception& error) {
    print_note(fmt::format("{}: {}", program.name, error.what()));
    return Exit::kFailed;
  }
}

}  // namespace baton::cli
