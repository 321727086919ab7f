#include <fmt/format.h>

#include <algorithm>

#include "base/release.h"
#include "base/text.h"
#include "cli/commands.h"

namespace baton::cli {
namespace {

constexpr std::string_view kExitStatuses =
    "0 done, 1 failed, 2 wrong usage or settings, 3 the check that was asked for does not hold.";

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

std::string synopsis_of(const CommandEntry& entry) {
  std::string line = entry.path;
  const auto& parameters = entry.command->parameters;
  const bool connects = std::ranges::find(parameters, "--tls", &Parameter::name) != parameters.end();
  bool has_options = false;
  for (const Parameter& parameter : parameters) {
    const bool repeats =
        (parameter.occurs == Occurs::kAnyNumber || parameter.occurs == Occurs::kAtLeastOnce) &&
        !parameter.value.ends_with("...");
    const bool needed = parameter.occurs == Occurs::kRequired || parameter.occurs == Occurs::kAtLeastOnce;
    if (is_shared(parameter) && parameter.name != "--json" && parameter.name != "--yes") {
      line += connects ? "" : fmt::format(" [{}]", label_of(parameter));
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
  for (const CommandEntry& entry : entries_of(program, program.name))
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
  for (const CommandEntry& entry : entries_of(program, program.name))
    if (entry.command->action)
      text += fmt::format(".SS {}\n{}.\n{}", roff(synopsis_of(entry)), roff(entry.command->summary),
                          list(entry.command->parameters, false));
  return text + fmt::format(
                    ".SH EXIT STATUS\n{}\n.SH FILES\n.TP\n/etc/baton/baton.toml\nThe settings of the "
                    "systemd service.\n.TP\n/usr/share/doc/baton/\nThe manual, and example settings.\n",
                    kExitStatuses);
}

}  // namespace

void add_manual_commands(Command& program) {
  const auto prints = [&program](std::string (*make)(const Command&)) {
    return [&program, make](const Arguments& /*arguments*/) {
      fmt::print("{}", make(program));
      return Exit::kDone;
    };
  };
  Command& manual = program.add("manual", "Print the reference of these commands");
  manual.add("markdown", "Print the reference as Markdown").runs(prints(markdown_reference));
  manual.add("man", "Print the reference as a man page").runs(prints(man_page));
}

}  // namespace baton::cli
