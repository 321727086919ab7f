#include "journal/database_options.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/table_properties.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include "base/bytes.h"
#include "base/log.h"

namespace baton::journal {
namespace {

// The prefix that the keys of one queue's messages share: all but the sequence number. Only speed depends on
// it.
class QueuePrefix final : public rocksdb::SliceTransform {
 public:
  [[nodiscard]] bool InDomain(const rocksdb::Slice& key) const override {
    return key.size() == kHintedKeyBytes;
  }
  [[nodiscard]] rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), kHintedKeyBytes - sizeof(std::uint64_t)};
  }
  [[nodiscard]] const char* Name() const override { return "BatonQueuePrefix"; }
};

// Keeps RocksDB from writing LOG files, even into a directory that is only read. Failures reach the operator
// through the calls that they fail.
class DebugLogger final : public rocksdb::Logger {
 public:
  DebugLogger() : Logger(rocksdb::WARN_LEVEL) {}

  using Logger::Logv;
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(const char* format, va_list arguments) override {
    std::array<char, 512> line{};
    if (std::vsnprintf(line.data(), line.size(), format, arguments) > 0)
      log::debug("RocksDB: {}", line.data());
  }
};

// Asks for the compaction of a file that is mostly removals. Such a file is small, but compacting it frees
// much space in lower levels. RocksDB's own collector does not count single deletes or ranges.
class RemovalCollector final : public rocksdb::TablePropertiesCollector {
 public:
  rocksdb::Status AddUserKey(const rocksdb::Slice& /*key*/, const rocksdb::Slice& /*value*/,
                             rocksdb::EntryType type, rocksdb::SequenceNumber /*sequence*/,
                             std::uint64_t /*file_size*/) override {
    ++(type == rocksdb::kEntryPut ? puts_ : removals_);
    has_range_ = has_range_ || type == rocksdb::kEntryRangeDeletion;
    return {};
  }
  [[nodiscard]] bool NeedCompact() const override { return has_range_ || removals_ > 2 * puts_; }

  rocksdb::Status Finish(rocksdb::UserCollectedProperties* /*properties*/) override { return {}; }
  [[nodiscard]] rocksdb::UserCollectedProperties GetReadableProperties() const override { return {}; }
  [[nodiscard]] const char* Name() const override { return "BatonRemovals"; }

 private:
  std::uint64_t puts_ = 0;
  std::uint64_t removals_ = 0;
  bool has_range_ = false;
};

class RemovalCollectors final : public rocksdb::TablePropertiesCollectorFactory {
 public:
  rocksdb::TablePropertiesCollector* CreateTablePropertiesCollector(Context /*context*/) override {
    return new RemovalCollector;
  }
  [[nodiscard]] const char* Name() const override { return "BatonRemovals"; }
};

rocksdb::ColumnFamilyOptions sized_family(std::size_t buffer_bytes,
                                          const rocksdb::BlockBasedTableOptions& table) {
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;  // Most messages are removed too soon for it to pay.
  options.write_buffer_size = buffer_bytes;
  options.max_write_buffer_number = 3;  // With more, RocksDB throttles writes before the last one fills.
  options.target_file_size_base = 2 * buffer_bytes;
  options.max_bytes_for_level_base = 8 * buffer_bytes;
  options.max_compaction_bytes = 16 * buffer_bytes;
  options.level_compaction_dynamic_level_bytes = true;
  options.level0_slowdown_writes_trigger = kLevel0Slowdown;
  options.level0_stop_writes_trigger = kLevel0Stop;
  return options;
}

}  // namespace

rocksdb::DBOptions database_options(const Environment& environment) {
  rocksdb::DBOptions options;
  options.env = environment.env.get();
  options.listeners.push_back(environment.listener);
  options.info_log = std::make_shared<DebugLogger>();
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.db_host_id.clear();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  // Durability. This is the strictest mode that opens after a write was torn by a power cut.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.paranoid_checks = true;
  options.max_bgerror_resume_count = 0;
  // Writes that are recovered from a write-ahead log may never have been synced. Flushing them makes them
  // durable.
  options.avoid_flush_during_recovery = false;

  // These bound the time to open, whatever the backlog.
  options.max_total_wal_size = 64 * kMiB;
  options.max_manifest_file_size = 4 * kMiB;
  options.max_open_files = 128;
  options.max_file_opening_threads = 1;

  // There is only one writer. Without concurrent writes, RocksDB inserts ascending keys without a search.
  options.allow_concurrent_memtable_write = false;
  options.max_background_jobs = 3;
  options.avoid_unnecessary_blocking_io = true;
  options.bytes_per_sync = kMiB;  // A large file synced at once would hold up the log's syncs.
  // The kernel reads ahead instead. RocksDB's buffer would hold a second copy of each input file's message.
  options.compaction_readahead_size = 0;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> family_options() {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;  // Files travel between members, which may link other versions of RocksDB.
  table.checksum = rocksdb::kXXH3;
  table.block_cache = rocksdb::NewLRUCache(16 * kMiB, 2);
  table.cache_index_and_filter_blocks = true;  // Or memory would grow with the backlog.

  rocksdb::BlockBasedTableOptions looked_up = table;
  looked_up.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.block_size = 32 * kKiB;

  // A block is at least as large as its message. With each block's first key in the index, a read need not
  // load a block from files that do not hold its key. There are many such files while compactions are paused.
  rocksdb::BlockBasedTableOptions large_rows = table;
  large_rows.index_type = rocksdb::BlockBasedTableOptions::kBinarySearchWithFirstKey;
  large_rows.index_shortening = rocksdb::BlockBasedTableOptions::IndexShorteningMode::kNoShortening;

  rocksdb::ColumnFamilyOptions messages = sized_family(16 * kMiB, large_rows);
  // Each queue's inserts and removals then start their search where its last one ended.
  messages.memtable_insert_with_hint_prefix_extractor = std::make_shared<QueuePrefix>();
  messages.table_properties_collector_factories.push_back(std::make_shared<RemovalCollectors>());
  return {{rocksdb::kDefaultColumnFamilyName, sized_family(4 * kMiB, looked_up)},
          {"log", sized_family(4 * kMiB, table)},
          {"messages", messages}};
}

}  // namespace baton::journal
