#include "journal/restore.h"

#include <system_error>
#include <vector>

#include "journal/copies.h"
#include "journal/data_directory.h"
#include "journal/journal_editor.h"
#include "journal/saved.h"

namespace baton::journal {
namespace {

// The paths that a restore creates before it knows whether the backup is good, each before its parent.
std::vector<Path> missing_before_restore(const Path& data_dir) {
  std::vector<Path> missing;
  for (const Path& path : {staging_path(data_dir), lock_path(data_dir)})
    if (!std::filesystem::exists(path)) missing.push_back(path);
  for (Path path = std::filesystem::absolute(data_dir); !std::filesystem::exists(path);
       path = path.parent_path())
    missing.push_back(path);
  return missing;
}

JournalState check_and_rejoin(const Path& journal) {
  JournalState state;
  try {
    verify_journal(journal, Cancel{});
    edit_journal(journal, [&](JournalEditor& editor) {
      editor.set_marks(rejoined(editor.state().marks));
      state = static_cast<const JournalState&>(editor.state());
    });
  } catch (const Damaged& finding) {
    throw Error("the journal in the backup is damaged ({})", finding.what());
  }
  return state;
}

Restored restore_with(const Path& data_dir, const std::function<void(const Path& staged)>& fill) {
  const std::vector<Path> created = missing_before_restore(data_dir);
  DataDirectory directory(data_dir, DataDirectory::Access::kCreate);
  const Path staged = directory.stage("restore");
  Restored restored;
  try {
    make_directory(staged);
    fill(staged);
    restored.state = check_and_rejoin(staged);
  } catch (const std::exception& failure) {
    remove_tree(staged);
    std::error_code not_empty;
    for (const Path& path : created) std::filesystem::remove(path, not_empty);
    throw Error("{}. Nothing was changed", failure.what());
  }
  const bool replaces = has_journal(directory.root());
  directory.swap_in(staged, "replaced");
  directory.clear_staging();
  if (replaces) restored.saved = list_saved(directory.root()).back().path;
  return restored;
}

}  // namespace

Restored restore_archive(const Path& data_dir, const ArchiveInput& input) {
  return restore_with(data_dir, [&](const Path& staged) { read_archive(input, staged); });
}

Restored restore_directory(const Path& data_dir, const Path& backup) {
  const DataDirectory source(backup, DataDirectory::Access::kRead);
  return restore_with(data_dir,
                      [&](const Path& staged) { copy_journal(source.journal(), staged, Cancel{}); });
}

}  // namespace baton::journal
