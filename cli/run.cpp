// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <exception>
#include <utility>

#include "base/error.h"
#include "base/parse.h"
#include "base/release.h"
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

Arguments arguments_of(const Chosen& chosen) {
  Arguments::Values values;
  for (const Parameter& parameter : chosen.command->parameters) {
    const CLI::Option* option = chosen.app->get_option(parameter.name);
    if (option->count() == 0) continue;
    auto& given = values[parameter.name] = option->results();
    if (parameter.value == "true|false" && given.back().empty()) given.back() = "true";
  }
  return Arguments(std::move(values));
}

std::string explain(const CLI::ParseError& error, const Chosen& chosen) {
  const std::vector<std::string> extras = chosen.app->remaining();
  if (extras.empty()) return error.what();
  const std::string word = extras.front().substr(0, extras.front().find('='));
  const bool is_option = word.starts_with('-');
  std::vector<std::string> known;
  for (const Parameter& parameter : chosen.command->parameters)
    if (is_option && !parameter.positional()) known.push_back(parameter.name);
  for (const Command& subcommand : chosen.command->subcommands)
    if (!is_option) known.push_back(subcommand.name);
  if (known.empty()) return fmt::format("did not expect \"{}\"", word);
  return fmt::format("unknown {} \"{}\"; the nearest is \"{}\"", is_option ? "option" : "command", word,
                     nearest(word, known));
}

Exit parse_and_run(const Command& program, int argc, const char* const* argv) {
  CLI::App root(program.summary, program.name);
  root.set_version_flag("--version", fmt::format("{} {}", program.name, kRelease));
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare(root, program);
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request_for_help) {
    root.exit(request_for_help);
    return Exit::kDone;
  } catch (const CLI::ParseError& error) {
    const Chosen chosen = chosen_in(program, root);
    throw UsageError("{} (see `{} --help`)", explain(error, chosen), chosen.path);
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
  } catch (const std::exception& error) {
    print_note(fmt::format("{}: {}", program.name, error.what()));
    return Exit::kFailed;
  }
}

}  // namespace baton::cli
