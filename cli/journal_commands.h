#pragma once

#include "cli/command.h"

// The parts of `baton journal` that have files of their own.
namespace baton::cli {

// For work that reads the whole journal.
inline constexpr Duration kWholeJournalTimeout = 24h;

void add_age_command(Command& family);
void add_backup_commands(Command& family);
void add_saved_commands(Command& family);

}  // namespace baton::cli
