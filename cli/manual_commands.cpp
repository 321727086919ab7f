#include <fmt/format.h>

#include <algorithm>

#include "base/release.h"
#include "base/text.h"
#include "cli/commands.h"

namespace baton::cli {
namespace {

constexpr std::string_view kExitStatuses =
    "0 done, 1 failed, 2 wrong usage or settings, 3 the check that was asked for does not hold.";

struct Entry {
  std::string path;  // "baton queue list"
  const Command* command;
};

// The command and all below it, in the order of the help text.
std::vector<Entry> entries_of(const Command& command, const std::string& path) {
  std::vector<Entry> all{{path, &command}};
  for (const Command& subcommand : command.subcommands)
    for (Entry& entry : entries_of(subcommand, path + " " + subcommand.name)) all.push_back(std::move(entry));
  return all;
}

// The options that most commands have, which the manual explains once.
const std::vector<Parameter>& shared_options() {
  static const Command sample = Command{}.talks_to_member().reports().asks_first();
  return sample.parameters;
}

bool is_shared(const Parameter& parameter) {
  return std::ranges::any_of(shared_options(), [&](const Parameter& shared) {
    return shared.name == parameter.name && shared.help == parameter.help;
  });
}

std::string label_of(const Parameter& parameter) {
  return parameter.value.empty() ? parameter.name : parameter.name + " " + parameter.value;
}

std::string synopsis_of(const Entry& entry) {
  std::string line = entry.path;
  bool connects = false;
  bool has_options = false;
  for (const Parameter& parameter : entry.command->parameters) {
    const bool repeats = parameter.occurs == Occurs::kAnyNumber || parameter.occurs == Occurs::kAtLeastOnce;
    const bool needed = parameter.occurs == Occurs::kRequired || parameter.occurs == Occurs::kAtLeastOnce;
    if (is_shared(parameter) && parameter.name != "--json" && parameter.name != "--yes") {
      connects = true;
    } else if (needed || parameter.positional() || is_shared(parameter)) {
      line += fmt::format(" {}{}{}{}", needed ? "" : "[", label_of(parameter), repeats ? "..." : "",
                          needed ? "" : "]");
    } else {
      has_options = true;
    }
  }
  return line + (has_options ? " [OPTION...]" : "") + (connects ? " [CONNECTION]" : "");
}

std::string markdown_reference(const Command& program) {
  const auto table = [](const std::vector<Parameter>& parameters, bool shared) {
    std::string rows;
    for (const Parameter& parameter : parameters)
      if (is_shared(parameter) == shared)
        rows += fmt::format("| `{}` | {} |\n", backslashed(label_of(parameter), "|"),
                            backslashed(parameter.help, "|*<"));
    return rows.empty() ? "" : "\n| argument | meaning |\n| --- | --- |\n" + rows;
  };
  std::string text = fmt::format(
      "# Commands\n\n`baton manual markdown` prints this page from the program's own declarations.\n\n"
      "Exit status: {}\n\nThese options mean the same wherever they appear. CONNECTION stands for all but "
      "the last two.\n{}",
      kExitStatuses, table(shared_options(), true));
  for (const Entry& entry : entries_of(program, program.name))
    if (entry.command->action)
      text += fmt::format("\n## {}\n\n`{}`\n\n{}.\n{}", entry.path, synopsis_of(entry),
                          entry.command->summary, table(entry.command->parameters, false));
  return text;
}

std::string man_page(const Command& program) {
  // \& keeps a leading dot or quote from being read as a request.
  const auto roff = [](std::string_view text) { return "\\&" + backslashed(text, "-\\"); };
  const auto list = [&](const std::vector<Parameter>& parameters, bool shared) {
    std::string items;
    for (const Parameter& parameter : parameters)
      if (is_shared(parameter) == shared)
        items += fmt::format(".TP\n\\fB{}\\fR\n{}.\n", roff(label_of(parameter)), roff(parameter.help));
    return items;
  };
  std::string text = fmt::format(
      ".TH BATON 1 \"\" \"Baton {}\" \"User Commands\"\n.SH NAME\nbaton \\- {}\n.SH SYNOPSIS\n"
      ".B baton\n.I COMMAND\n[\\fIARGUMENT\\fR...]\n.SH SHARED OPTIONS\nCONNECTION stands for all but the "
      "last two.\n{}"
      ".SH COMMANDS\n",
      kRelease, program.summary, list(shared_options(), true));
  for (const Entry& entry : entries_of(program, program.name))
    if (entry.command->action)
      text += fmt::format(".SS {}\n{}.\n{}", roff(synopsis_of(entry)), roff(entry.command->summary),
                          list(entry.command->parameters, false));
  return text + fmt::format(
                    ".SH EXIT STATUS\n{}\n.SH FILES\n.TP\n/etc/baton/baton.toml\nThe settings of the "
                    "systemd service.\n.TP\n/usr/share/doc/baton/\nThe manual, and example settings.\n",
                    kExitStatuses);
}

std::string bash_completion(const Command& program) {
  std::string cases;
  for (const Entry& entry : entries_of(program, program.name)) {
    std::string words;
    std::string options = "--help";
    for (const Command& subcommand : entry.command->subcommands) words += " " + subcommand.name;
    for (const Parameter& parameter : entry.command->parameters)
      if (!parameter.positional()) options += " " + parameter.name;
    cases += fmt::format("    '{}') commands='{}' options='{}' ;;\n", entry.path, words, options);
  }
  return fmt::format(R"(_baton_words() {{
  case $1 in
{}  esac
}}

_baton() {{
  local commands options word chosen=baton current=${{COMP_WORDS[COMP_CWORD]}}
  _baton_words "$chosen"
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ "$commands " == *" $word "* ]]; then
      chosen+=" $word"
      _baton_words "$chosen"
    fi
  done
  [[ $current == -* ]] && commands=$options
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$commands" -- "$current"))
}}

complete -o default -F _baton baton
)",
                     cases);
}

}  // namespace

void add_manual_commands(Command& program) {
  const auto prints = [&program](std::string (*make)(const Command&), std::string_view before = "") {
    return [&program, make, before](const Arguments& /*arguments*/) {
      fmt::print("{}{}", before, make(program));
      return Exit::kDone;
    };
  };
  Command& completion = program.add("completion", "Print a script that completes these commands in a shell");
  completion.add("bash", "Print the completion script for bash").runs(prints(bash_completion));
  completion.add("zsh", "Print the completion script for zsh")
      .runs(prints(bash_completion, "autoload -U +X bashcompinit && bashcompinit\n"));
  Command& manual = program.add("manual", "Print the reference of these commands");
  manual.add("markdown", "Print the reference as Markdown").runs(prints(markdown_reference));
  manual.add("man", "Print the reference as a man page").runs(prints(man_page));
}

}  // namespace baton::cli
