#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "journal/family.h"
#include "journal/files.h"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
struct ColumnFamilyOptions;
struct DBOptions;
}  // namespace rocksdb

namespace baton::journal {

struct TableFile {
  std::string name;
  int level = 0;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;  // 0 if RocksDB has not counted them.
  std::string first_key;
  std::string last_key;
  bool busy = false;  // A compaction is reading it.
};

// The rows of one table file whose messages have been removed.
struct DeadRows {
  // The first and last key of each run of them, in order.
  std::vector<std::pair<std::string, std::string>> runs;
  std::uint64_t bytes = 0;
};

// Control of RocksDB's table files and of its compactions, for the Reclaimer's thread. Calls block, and throw
// Damaged or an Error.
class TableFiles {
 public:
  enum class Compaction {
    kNormal,
    kPaused,
    kCatchingUp,  // Running, but writes do not wait for it however many files level 0 has.
  };
  enum class Rewrite { kDone, kBusy, kNoRoom };

  // Changes the options, with which the database must then be opened.
  TableFiles(rocksdb::DBOptions& options, rocksdb::ColumnFamilyOptions& messages);
  void attach(Path directory, rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> handles);

  // By level, and level 0 from its newest file to its oldest.
  [[nodiscard]] std::vector<TableFile> list(Family family) const;
  // Whether a checkpoint has a link to the file, so that deleting it would free nothing.
  [[nodiscard]] bool is_shared(const TableFile& file) const;
  // These two may be called from any thread.
  [[nodiscard]] std::uint64_t unflushed_bytes(Family family) const;
  void flush(Family family, bool wait);

  // Reads a file of Family::kMessages. Finds nothing if a compaction has replaced it.
  [[nodiscard]] DeadRows find_dead_rows(const TableFile& file) const;
  // Replaces the file with one that lacks those rows. Unlike a compaction, this needs room only for the rest
  // of this one file. `outputs` gets the new files' names.
  Rewrite drop_dead_rows(const TableFile& file, const DeadRows& dead, std::vector<std::string>& outputs);
  // Merges neighbouring files of level 0 into one.
  Rewrite merge(Family family, const std::vector<std::string>& names);

  void set_compaction(Family family, Compaction compaction);
  // Whether one of RocksDB's own compactions was given up for lack of room since the last call.
  [[nodiscard]] bool take_refusal(Family family);
  [[nodiscard]] bool compacting() const;

 private:
  class DeadRowFilters;
  class RefusalListener;

  [[nodiscard]] rocksdb::ColumnFamilyHandle* handle(Family family) const {
    return handles_.at(static_cast<std::size_t>(family));
  }
  Rewrite rewrite(Family family, const std::vector<std::string>& names, int level,
                  std::vector<std::string>& outputs);

  std::shared_ptr<DeadRowFilters> filters_;
  std::shared_ptr<RefusalListener> refusals_;
  Path directory_;
  rocksdb::DB* db_ = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> handles_;
};

}  // namespace baton::journal
