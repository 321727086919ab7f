#include "journal/copies.h"

#include <algorithm>
#include <system_error>

#include "base/bytes.h"
#include "base/text.h"
#include "journal/checkpoint_stream.h"
#include "journal/data_directory.h"
#include "journal/journal_editor.h"
#include "journal/reading.h"

namespace baton::journal {
namespace {

bool is_within(const Path& path, const Path& directory) {
  const Path inner = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  const Path outer = std::filesystem::canonical(directory);
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

}  // namespace

void check_room_for(std::uint64_t bytes, const Path& directory) {
  constexpr std::uint64_t kLeftByBackup = 32 * kMiB;
  std::error_code error;
  const auto space = std::filesystem::space(directory, error);
  if (error || space.capacity == 0 || space.available >= bytes + std::min(kLeftByBackup, space.capacity / 8))
    return;
  throw Error("the disk of {} has {} free, which is too little for {} more of the backup", directory.string(),
              format_bytes(space.available), format_bytes(bytes));
}

void copy_journal(const Path& from, const Path& to, const Cancel& cancel) {
  StreamSource source(from);
  StreamSink sink(to);
  while (sink.received() < source.size()) {
    check_cancel(cancel);
    check_room_for(source.size() - sink.received(), to);
    sink.write(source.read(kMiB));
  }
  sink.finish();
}

Marks rejoined(const Marks& marks) {
  return {.member_id = MemberId::random(), .in_group = marks.in_group, .rejoined = true};
}

void verify_journal(const Path& journal, const Cancel& cancel, const RowVisitor& visit) {
  const Database database(journal, Database::Mode::kRead);
  verify_database(database, cancel);
  if (!visit) return;
  database.scan(Family::kMessages, {}, {}, [&](std::string_view key, std::string_view value) {
    check_cancel(cancel);
    visit(key, value);
    return true;
  });
}

void edit_journal(const Path& journal, const std::function<void(JournalEditor&)>& edit) {
  Database database(journal, Database::Mode::kWrite);
  JournalEditor editor(database);
  edit(editor);
  editor.write(true);
  database.close();
}

void write_marks(const Path& journal, const Marks& marks) {
  edit_journal(journal, [&](JournalEditor& editor) { editor.set_marks(marks); });
}

void write_backup(const Path& data_dir, const Path& journal, const Path& target, const Cancel& cancel) {
  if (is_within(target, data_dir))
    throw Error("a backup cannot go inside the data directory {}", data_dir.string());
  if (!names_in(target).empty())
    throw Error("{} is not empty. Name a new directory for the backup", target.string());
  const Marks marks = load_state(Database(journal, Database::Mode::kRead)).marks;

  DataDirectory backup(target, DataDirectory::Access::kCreate);
  try {
    const Path staged = backup.stage("backup");
    copy_journal(journal, staged, cancel);
    verify_journal(staged, cancel);
    write_marks(staged, rejoined(marks));
    backup.swap_in(staged, {});
    backup.clear_staging();
  } catch (const std::exception&) {
    backup.clear_staging();
    remove_tree(lock_path(backup.root()));
    throw;
  }
}

}  // namespace baton::journal
