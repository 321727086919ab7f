#include "journal/journal_editor.h"

#include <utility>

#include "base/assert.h"
#include "base/log.h"
#include "journal/body_index.h"
#include "journal/cut_file.h"
#include "journal/reading.h"

namespace baton::journal {
namespace {

std::size_t value_size_of(const Change& change) { return change.value.size() + change.body.size(); }

}  // namespace

void JournalEditor::create(const Path& directory, const Marks& marks) {
  Database database(directory, Database::Mode::kCreate);
  JournalEditor editor(database, {});
  editor.set_marks(marks);
  editor.set_journal_id(JournalId::random());
  editor.history_changed_ = true;
  editor.write(true);
  database.close();
}

JournalEditor::JournalEditor(Database& database) : JournalEditor(database, load_state(database)) {}

JournalEditor::JournalEditor(Database& database, StoredState state)
    : database_(database), batch_(database), state_(std::move(state)) {
  visit_log(database_, state_.committed, state_.last, [this](LogIndex index, LogRecord record) {
    state_.note_level(index, record.entry);
    unapplied_.push_back(std::move(record));
    return true;
  });
}

std::size_t JournalEditor::bytes_for_body_files(const Entry& entry) const {
  if (entry.weight() < kLeastBodyBytesInEntry || state_.feature_level() < FeatureLevel::k2) return 0;
  std::size_t bytes = 0;
  entry.changes.for_each([&](const Change& change) {
    if (change.operation == Operation::kInsert && value_size_of(change) >= kLeastBodyBytes)
      bytes += value_size_of(change);
  });
  return bytes >= kLeastBodyBytesInEntry ? bytes : 0;
}

void JournalEditor::append(const Entry& entry) {
  const std::size_t body_bytes = bytes_for_body_files(entry);
  // An insert takes its size in the batch, and its key once more in the log's record.
  if (const std::size_t rest = entry.weight() - body_bytes; rest >= kFullBatchBytes) batch_.reserve(2 * rest);
  Entry kept{entry.time, entry.opens, {}};
  entry.changes.for_each([&](Change change) {
    if (change.operation == Operation::kInsert) {
      if ((body_bytes > 0 && value_size_of(change) >= kLeastBodyBytes) ||
          is_body_pointer(change.value, change.body)) {
        put_body(database_, batch_, change.key, change.value, change.body);
        batched_body_bytes_ += value_size_of(change);
      } else {
        batch_.put(Family::kMessages, change.key, change.value, change.body);
      }
      change = {Operation::kInsertWithoutValue, change.key, {}};
    }
    kept.changes.add(change);
  });
  state_.extend(entry);
  history_changed_ = history_changed_ || entry.opens;

  const std::uint64_t start = state_.log_end;
  const std::string encoded = encode_record(start, kept);
  batch_.put(Family::kLog, log_key(state_.last), encoded);
  state_.log_end += record_weight(encoded);
  unapplied_.push_back({start, state_.log_end, std::move(kept)});
}

void JournalEditor::apply(LogIndex up_to) {
  BATON_ASSERT(up_to <= state_.last, "commit {}, last {}", number(up_to), number(state_.last));
  while (state_.committed < up_to) {
    if (batch_is_full()) write(false);
    unapplied_.front().entry.changes.for_each([this](const Change& change) { apply(change); });
    unapplied_.pop_front();
    state_.committed = state_.committed + 1;
    if (state_.drop_met_needs()) identity_changed_ = true;
  }
}

void JournalEditor::apply(const Change& change) {
  switch (change.operation) {
    case Operation::kPut:
      return batch_.put(Family::kState, state_key(change.key), change.value);
    case Operation::kErase:
      return batch_.erase(Family::kState, state_key(change.key));
    case Operation::kEraseRange:
      return batch_.erase_range(Family::kState, state_key(change.key), state_key(change.value));
    case Operation::kRemove:
      return batch_.erase_single(Family::kMessages, change.key);
    case Operation::kRemoveRange:
      return batch_.erase_range(Family::kMessages, change.key, change.value);
    case Operation::kInsert:
    case Operation::kInsertWithoutValue:
      return;  // append() did it.
  }
}

void JournalEditor::set_marks(const Marks& marks) {
  state_.marks = marks;
  identity_changed_ = true;
}

void JournalEditor::set_journal_id(JournalId journal_id) {
  state_.journal_id = journal_id;
  identity_changed_ = true;
}

void JournalEditor::require(const Position& needs, std::optional<LogIndex> whole_at) {
  state_.require(needs, whole_at);
  identity_changed_ = true;
}

void JournalEditor::cut_after(LogIndex prefix, DataDirectory& directory) {
  identity_changed_ = true;  // The cut may clear `needs`.
  if (prefix == state_.last) return state_.cut_after(prefix);
  write(false);  // save_cut() reads the entries from the database.
  const Path saved = save_cut(directory, database_, prefix, state_.last);
  log::info("cutting log entries {} to {}, which were never committed here; they are kept in {}",
            number(prefix + 1), number(state_.last), saved.string());

  batch_.erase_range(Family::kLog, log_key(prefix + 1), log_key(state_.last + 1));
  const std::uint64_t count = state_.last - prefix;
  state_.cut_after(prefix);
  history_changed_ = true;
  for (std::uint64_t i = 0; i < count; ++i) {
    unapplied_.back().entry.changes.for_each([this](const Change& change) {
      if (change.operation == Operation::kInsertWithoutValue)
        batch_.erase_single(Family::kMessages, change.key);
    });
    state_.log_end = unapplied_.back().start;
    unapplied_.pop_back();
  }
}

void JournalEditor::trim(LogIndex up_to) {
  BATON_ASSERT(up_to <= state_.committed, "trim {}, committed {}", number(up_to), number(state_.committed));
  state_.trimmed = up_to;
  identity_changed_ = true;
}

void JournalEditor::write(bool sync) {
  if (std::exchange(identity_changed_, false)) put_identity(batch_, state_);
  if (std::exchange(history_changed_, false)) put_history(batch_, state_);
  put_progress(batch_, state_);
  // FORMAT is never below what the files hold, wherever a crash falls. It rises before the entry that raises
  // the level is written, and falls only once the cut of such an entry is synced and its body files are gone.
  const FeatureLevel level = state_.feature_level();
  if (level > database_.format()) database_.set_format(level);
  // Even an unsynced batch may reach the disk, and must not get there before its bodies.
  const bool has_bodies = std::exchange(batched_body_bytes_, 0) > 0;
  if (has_bodies) database_.bodies().sync();
  batch_.write(sync);
  if (has_bodies) database_.bodies().on_rows_written();
  if (sync && level < database_.format() && database_.bodies().count() == 0) database_.set_format(level);
  // The trimmed part of the log is freed by deleting whole files, once the trim is synced. A range deletion
  // would make RocksDB rewrite all of the log that stays.
  if (sync && dropped_ < state_.trimmed) {
    dropped_ = state_.trimmed;
    database_.drop_files(Family::kLog, log_key(dropped_ + 1));
  }
}

std::uint64_t JournalEditor::applied_weight() const {
  return unapplied_.empty() ? state_.log_end : unapplied_.front().start;
}

LogIndex JournalEditor::trim_point(std::uint64_t bytes) const {
  const std::uint64_t end = applied_weight();
  const auto leaves_enough = [&](LogIndex trimmed) {
    const auto first = database_.get(Family::kLog, log_key(trimmed + 1));
    if (!first) throw MissingEntry(trimmed + 1);
    return end - decode_record(*first).start >= bytes;
  };
  LogIndex enough = state_.trimmed;
  if (end < bytes) return enough;
  for (LogIndex too_far = state_.committed; too_far - enough > 1;) {
    const LogIndex middle = enough + (too_far - enough) / 2;
    (leaves_enough(middle) ? enough : too_far) = middle;
  }
  return enough;
}

}  // namespace baton::journal
