#pragma once

#include "cli/command.h"

// The parts of `baton journal` that have files of their own.
namespace baton::cli {

void add_age_command(Command& family);
void add_saved_commands(Command& family);

}  // namespace baton::cli
