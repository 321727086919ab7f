#include "journal/stopped_journal.h"

#include "journal/copies.h"
#include "journal/journal_editor.h"

namespace baton::journal {

StoppedJournal::StoppedJournal(const Path& data_dir, DataDirectory::Access access)
    : directory_(data_dir, access) {}

JournalState StoppedJournal::state() const {
  const StoredState stored = load_state(Database(directory_.journal(), Database::Mode::kRead));
  return static_cast<const JournalState&>(stored);
}

void StoppedJournal::verify(const RowVisitor& visit) const {
  verify_journal(directory_.journal(), Cancel{}, visit);
}

void StoppedJournal::backup(const Path& target) const {
  write_backup(directory_.root(), directory_.journal(), target, Cancel{});
}

void StoppedJournal::rejoin() { write_marks(directory_.journal(), rejoined(state().marks)); }

void StoppedJournal::detach() {
  edit_journal(directory_.journal(), [this](JournalEditor& editor) {
    // A standby that was catching up keeps only what is whole.
    if (const auto whole = editor.state().whole_point()) editor.cut_after(whole->index, directory_);
    editor.set_marks({.member_id = editor.state().marks.member_id});
    editor.set_journal_id(JournalId::random());
    editor.require({}, std::nullopt);  // This log will never get the entry that it needed.
  });
  remove_tree(directory_.root() / kRecordFile);
}

void StoppedJournal::replace_damaged() {
  const StagedDirectory staged(directory_.stage("new"));
  // The damaged journal's marks cannot be read. Setting in_group keeps the member from starting a new, empty
  // group.
  JournalEditor::create(staged.path(), rejoined({.in_group = true}));
  directory_.swap_in(staged.path(), "damaged");
}

}  // namespace baton::journal
