#pragma once

#include <cstdint>
#include <functional>

#include "journal/database.h"
#include "journal/journal_state.h"
#include "journal/row_visitor.h"

// Work on a journal directory that no member has open: a checkpoint, a backup, or a stopped member's own.
namespace baton::journal {

class JournalEditor;

// The marks that `baton journal rejoin` gives a directory: it may follow any group, and cannot go live until
// it has.
Marks rejoined(const Marks& marks);

// Changes nothing. Throws Damaged. `visit`, if any, then gets each row of Table::kMessages.
void verify_journal(const Path& journal, const Cancel& cancel, const RowVisitor& visit = nullptr);

// Both leave the journal closed and synced.
void edit_journal(const Path& journal, const std::function<void(JournalEditor&)>& edit);
void write_marks(const Path& journal, const Marks& marks);

// The disk may be the member's own, so a backup never takes the last of it. Throws if `bytes` would.
void check_room_for(std::uint64_t bytes, const Path& directory);
// Leaves the copy synced, but does not check it.
void copy_journal(const Path& from, const Path& to, const Cancel& cancel);

// Makes `target`, which must be empty or absent, a data directory with a checked and rejoined copy of
// `journal`, which belongs to `data_dir`. It leaves nothing there if it fails.
void write_backup(const Path& data_dir, const Path& journal, const Path& target, const Cancel& cancel);

}  // namespace baton::journal
