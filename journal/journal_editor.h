#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "journal/data_directory.h"
#include "journal/database.h"
#include "journal/records.h"

namespace baton::journal {

// Turns changes of the journal into RocksDB writes, on one thread. They are collected in a batch until
// write(), and the journal is consistent after every written batch. After an exception it must not be used
// again.
class JournalEditor {
 public:
  // Larger batches gain nothing, and delay their first entry.
  static constexpr std::size_t kFullBatchBytes = 2 * kMiB;
  static constexpr std::size_t kFullBatchBodyBytes = 8 * kMiB;
  // A message of this size goes to a body file. That costs a sync of its own, so it is done only if the large
  // messages of one entry come to kLeastBodyBytesInEntry.
  static constexpr std::size_t kLeastBodyBytes = 32 * kKiB;
  static constexpr std::size_t kLeastBodyBytesInEntry = 256 * kKiB;

  // Makes an empty journal with a new journal ID, closed and synced.
  static void create(const Path& directory, const Marks& marks);

  explicit JournalEditor(Database& database);

  [[nodiscard]] const StoredState& state() const { return state_; }
  [[nodiscard]] bool batch_is_full() const {
    return batch_.bytes() >= kFullBatchBytes || batched_body_bytes_ >= kFullBatchBodyBytes;
  }

  void append(const Entry& entry);
  // Applies committed entries to the tables. It writes the batch whenever that gets full.
  void apply(LogIndex up_to);
  void set_marks(const Marks& marks);
  void set_journal_id(JournalId journal_id);
  void require(const Position& needs, std::optional<LogIndex> whole_at);
  // Saves the entries after `prefix` at once, and cuts them with the next write.
  void cut_after(LogIndex prefix, DataDirectory& directory);
  void trim(LogIndex up_to);
  void write(bool sync);

  // The weight of all applied entries, trimmed ones too.
  [[nodiscard]] std::uint64_t applied_weight() const;
  // How far the written log can be trimmed and still hold applied entries that weigh `bytes`.
  [[nodiscard]] LogIndex trim_point(std::uint64_t bytes) const;

 private:
  JournalEditor(Database& database, StoredState state);
  void apply(const Change& change);
  [[nodiscard]] std::size_t bytes_for_body_files(const Entry& entry) const;

  Database& database_;
  Database::Batch batch_;
  std::size_t batched_body_bytes_ = 0;
  StoredState state_;
  std::deque<LogRecord> unapplied_;  // The entries after state_.committed, without their inserts' values.
  LogIndex dropped_{};               // The log's files up to here are freed.
  bool identity_changed_ = false;
  bool history_changed_ = false;
};

}  // namespace baton::journal
