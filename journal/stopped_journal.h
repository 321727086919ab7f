#pragma once

#include "journal/data_directory.h"
#include "journal/journal_state.h"
#include "journal/row_visitor.h"

namespace baton::journal {

// The journal of a stopped member, for the operator's tools. Calls block. Damage is thrown as Damaged, and
// explain() adds the remedy to its message.
class StoppedJournal {
 public:
  // Holds the directory's lock. Throws InUse while a member runs there.
  StoppedJournal(const Path& data_dir, DataDirectory::Access access);

  [[nodiscard]] const Path& root() const { return directory_.root(); }
  [[nodiscard]] Path journal() const { return directory_.journal(); }
  [[nodiscard]] std::string explain(const Damaged& finding) const { return directory_.explain(finding); }

  // These change nothing in the directory.
  [[nodiscard]] JournalState state() const;
  void verify(const RowVisitor& visit = nullptr) const;
  void backup(const Path& target) const;

  // These need Access::kWrite.
  void rejoin();
  void detach();
  // Moves the journal to saved/, and puts an empty one that has rejoined in its place.
  void replace_damaged();

 private:
  DataDirectory directory_;
};

}  // namespace baton::journal
