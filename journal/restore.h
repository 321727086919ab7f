#pragma once

#include <functional>
#include <optional>

#include "journal/archive_reader.h"
#include "journal/journal_state.h"

// Both calls make a checked and rejoined backup the journal of `data_dir`, which is created if it is missing.
// They throw InUse while a member runs there. If they throw before the backup has passed its checks, nothing
// has changed.
namespace baton::journal {

struct Restored {
  JournalState state;
  std::optional<Path> saved;  // Where the journal that was replaced is kept.
};

Restored restore_archive(const Path& data_dir, const ArchiveInput& input);
// `backup` is what write_backup() wrote.
Restored restore_directory(const Path& data_dir, const Path& backup);

}  // namespace baton::journal
