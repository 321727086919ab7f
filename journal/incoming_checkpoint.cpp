#include "journal/incoming_checkpoint.h"

#include "journal/copies.h"
#include "journal/journal_editor.h"

namespace baton::journal {

void IncomingCheckpoint::finish(const Marks& marks) {
  sink_.finish();
  try {
    // The stream's checksums do not show what was already damaged on the sender's disk.
    verify_journal(path(), Cancel{});
    edit_journal(path(), [&](JournalEditor& editor) {
      editor.set_marks(marks);
      state_ = static_cast<const JournalState&>(editor.state());
    });
  } catch (const Damaged& finding) {
    throw Error("the checkpoint is damaged ({}). Run `baton journal verify` on the live member",
                finding.what());
  }
}

SavedPrefix IncomingCheckpoint::common_prefix(const JournalState& other) const {
  if (other.journal_id != state_.journal_id) return {.foreign = true};
  return {.index = state_.common_prefix(other.history, other.last)};
}

}  // namespace baton::journal
