#include <fmt/format.h>

#include "cli/commands.h"

namespace baton::cli {
namespace {

std::string bash_completion(const Command& program) {
  std::string cases;
  for (const CommandEntry& entry : entries_of(program, program.name)) {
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

void add_completion_commands(Command& program) {
  Command& family = program.add("completion", "Print a script that completes these commands in a shell");
  const auto add_shell = [&](const std::string& shell, std::string_view preamble) {
    family.add(shell, "Print the completion script for " + shell)
        .runs([&program, preamble](const Arguments& /*arguments*/) {
          fmt::print("{}{}", preamble, bash_completion(program));
          return Exit::kDone;
        });
  };
  add_shell("bash", "");
  add_shell("zsh", "autoload -U +X bashcompinit && bashcompinit\n");
}

}  // namespace baton::cli
