#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/feature_level.h"
#include "journal/body_files.h"
#include "journal/environment.h"
#include "journal/family.h"
#include "journal/files.h"
#include "journal/removals.h"
#include "journal/table_files.h"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
struct DBOptions;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace baton::journal {

// Set from another thread to end a long operation with an Error.
using Cancel = std::atomic<bool>;
void check_cancel(const Cancel& cancel);

using OnFailure = std::function<void(const std::exception&)>;

// RocksDB with the journal's options. Calls block, may come from any thread, and throw Damaged or an Error.
class Database {
 public:
  enum class Mode { kCreate, kWrite, kRead };
  // False ends the scan.
  using Visit = std::function<bool(std::string_view key, std::string_view value)>;

  // Changes that are written together or not at all.
  class Batch {
   public:
    explicit Batch(Database& database);
    ~Batch();

    // Makes room for so many more bytes. A batch that has to grow holds its bytes twice for a moment.
    void reserve(std::size_t more_bytes);
    // The stored value is `value` followed by `rest`.
    void put(Family family, std::string_view key, std::string_view value, std::string_view rest = {});
    // RocksDB's SingleDelete, for a key that was put only once. The put and the deletion both disappear as
    // soon as a flush or compaction sees them together.
    void erase_single(Family family, std::string_view key);
    void erase(Family family, std::string_view key);
    void erase_range(Family family, std::string_view from, std::string_view to);

    [[nodiscard]] std::size_t bytes() const;
    [[nodiscard]] bool empty() const;
    // Leaves the batch empty. A synced write also syncs all earlier ones.
    void write(bool sync);
    // A synced write. False, with nothing written, if RocksDB would have made it wait for compactions.
    [[nodiscard]] bool write_unless_stalled();

   private:
    void on_written();

    Database& database_;
    std::unique_ptr<rocksdb::WriteBatch> batch_;
    Removed removed_;
  };

  // `on_failure` hears of failed flushes and compactions, on RocksDB's threads. Only a database with `space`
  // compacts, since a compaction that nothing watches could fill the disk.
  Database(Path directory, Mode mode, OnFailure on_failure = {}, SpaceTracker* space = nullptr);
  // Closes as a crash would, unless close() came first.
  ~Database();
  // Flushes first, so that nothing depends on a write-ahead log.
  void close();

  // A message that is in a body file is read from there, by all of these but get_stored().
  [[nodiscard]] std::optional<std::string> get_stored(Family family, std::string_view key) const;
  [[nodiscard]] std::optional<std::string> get(Family family, std::string_view key) const;
  [[nodiscard]] std::vector<std::optional<std::string>> get(Family family,
                                                            const std::vector<std::string>& keys) const;
  // An empty `to` is the family's end.
  void scan(Family family, std::string_view from, std::string_view to, const Visit& visit) const;

  // Deletes the files that hold only keys below `to`. Such keys in other files stay, and ones that a deleted
  // file had erased may reappear.
  void drop_files(Family family, std::string_view to);
  // Makes a journal directory at `target`, mostly of hard links. It must not overlap a step of the Reclaimer.
  void checkpoint(const Path& target);
  void verify_files(const Cancel& cancel) const;

  // What the directory's FORMAT file says. Only the thread that writes may set it.
  [[nodiscard]] FeatureLevel format() const { return format_; }
  void set_format(FeatureLevel level);

  // As SpaceTracker::await_room().
  void await_room(std::uint64_t bytes);
  BodyFiles& bodies() { return *bodies_; }
  [[nodiscard]] const BodyFiles& bodies() const { return *bodies_; }

  // For the Reclaimer.
  TableFiles& tables() { return *tables_; }
  Removals& removals() { return removals_; }
  [[nodiscard]] std::uint64_t written_bytes() const { return written_bytes_; }

 private:
  [[nodiscard]] rocksdb::ColumnFamilyHandle* handle(Family family) const {
    return handles_.at(static_cast<std::size_t>(family));
  }
  [[nodiscard]] std::optional<std::string> resolved(Family family, std::string_view key,
                                                    std::string stored) const;
  [[nodiscard]] bool lacks_a_part(const rocksdb::DBOptions& options) const;
  rocksdb::Status release();

  Path directory_;
  std::atomic<FeatureLevel> format_ = FeatureLevel::k1;
  SpaceTracker* space_;
  Environment environment_;
  std::optional<BodyFiles> bodies_;
  std::optional<TableFiles> tables_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> handles_;
  Removals removals_;
  std::atomic<std::uint64_t> written_bytes_ = 0;
};

}  // namespace baton::journal
