#include "journal/table_files.h"

#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <system_error>

#include "journal/database_options.h"
#include "journal/rocksdb_status.h"

namespace baton::journal {
namespace {

class DeadRowFilter final : public rocksdb::CompactionFilter {
 public:
  explicit DeadRowFilter(const DeadRows& dead) : dead_(dead) {}

  Decision FilterV2(int /*level*/, const rocksdb::Slice& key, ValueType /*type*/,
                    const rocksdb::Slice& /*value*/, std::string* /*new_value*/,
                    std::string* skip_until) const override {
    const auto run = std::ranges::partition_point(
        dead_.runs, [&](const auto& keys) { return keys.second < key.ToStringView(); });
    if (run == dead_.runs.end() || key.ToStringView() < run->first) return Decision::kKeep;
    // kRemove would write a Delete, and RocksDB forbids a Delete and a SingleDelete of the same key. Skipping
    // beyond this one key would also drop the removals of rows in other files.
    skip_until->assign(key.ToStringView()).push_back('\0');
    return Decision::kRemoveAndSkipUntil;
  }
  [[nodiscard]] const char* Name() const override { return "BatonDeadRows"; }

 private:
  const DeadRows& dead_;
};

std::string file_name_of(const std::string& path) { return Path(path).filename(); }

}  // namespace

class TableFiles::DeadRowFilters final : public rocksdb::CompactionFilterFactory {
 public:
  // Only rewrite() starts a manual compaction, and that runs on its caller's thread.
  const DeadRows* dead = nullptr;

  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& context) override {
    if (!context.is_manual_compaction || dead == nullptr) return nullptr;
    return std::make_unique<DeadRowFilter>(*dead);
  }
  [[nodiscard]] const char* Name() const override { return "BatonDeadRows"; }
};

class TableFiles::RefusalListener final : public rocksdb::EventListener {
 public:
  std::array<std::atomic<bool>, kFamilies.size()> refused{};

  void OnCompactionCompleted(rocksdb::DB* /*db*/, const rocksdb::CompactionJobInfo& job) override {
    if (job.cf_id < refused.size() && is_no_room_to_compact(job.status)) refused.at(job.cf_id) = true;
  }
};

TableFiles::TableFiles(rocksdb::DBOptions& options, rocksdb::ColumnFamilyOptions& messages)
    : filters_(std::make_shared<DeadRowFilters>()), refusals_(std::make_shared<RefusalListener>()) {
  options.listeners.push_back(refusals_);
  messages.compaction_filter_factory = filters_;
  messages.periodic_compaction_seconds = 0;  // With a filter, the default is to rewrite every file monthly.
}

void TableFiles::attach(Path directory, rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> handles) {
  directory_ = std::move(directory);
  db_ = &db;
  handles_ = std::move(handles);
}

std::vector<TableFile> TableFiles::list(Family family) const {
  rocksdb::ColumnFamilyMetaData found;
  db_->GetColumnFamilyMetaData(handle(family), &found);
  std::vector<TableFile> files;
  for (const auto& level : found.levels) {
    for (const auto& file : level.files) {
      files.push_back({file.relative_filename, level.level, file.size, file.num_entries, file.smallestkey,
                       file.largestkey, file.being_compacted});
    }
  }
  return files;
}

bool TableFiles::is_shared(const TableFile& file) const {
  std::error_code error;
  const auto links = std::filesystem::hard_link_count(directory_ / file.name, error);
  return !error && links > 1;
}

std::uint64_t TableFiles::unflushed_bytes(Family family) const {
  std::uint64_t bytes = 0;
  return db_->GetIntProperty(handle(family), rocksdb::DB::Properties::kCurSizeAllMemTables, &bytes) ? bytes
                                                                                                    : 0;
}

void TableFiles::flush(Family family, bool wait) {
  rocksdb::FlushOptions options;
  options.wait = wait;
  options.allow_write_stall = true;
  expect_ok(db_->Flush(options, handle(family)));
}

DeadRows TableFiles::find_dead_rows(const TableFile& file) const {
  const Path path = directory_ / file.name;
  rocksdb::SstFileReader reader(db_->GetOptions(handle(Family::kMessages)));
  const rocksdb::Status opened = reader.Open(path);
  if (!opened.ok() && !std::filesystem::exists(path)) return {};
  expect_ok(opened);

  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> row(reader.NewIterator(options));
  const std::string end = file.last_key + '\0';
  const rocksdb::Slice bound(end);
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> live(db_->NewIterator(options, handle(Family::kMessages)));

  DeadRows dead;
  bool in_run = false;
  row->SeekToFirst();
  if (row->Valid()) live->Seek(row->key());
  for (; row->Valid(); row->Next()) {
    const auto behind = [&] { return live->Valid() && live->key().compare(row->key()) < 0; };
    if (behind()) live->Next();
    if (behind()) live->Seek(row->key());
    expect_ok(live->status());  // An iterator that has failed would make every row look dead.
    const bool is_dead = !live->Valid() || live->key() != row->key();
    if (is_dead) {
      if (!in_run) dead.runs.emplace_back(row->key().ToString(), "");
      dead.runs.back().second = row->key().ToStringView();
      dead.bytes += row->key().size() + row->value().size();
    }
    in_run = is_dead;
  }
  expect_ok(row->status());
  return dead;
}

TableFiles::Rewrite TableFiles::drop_dead_rows(const TableFile& file, const DeadRows& dead,
                                               std::vector<std::string>& outputs) {
  // Removals are written without a sync. They are flushed first, so that a crash cannot undo the removal of a
  // message whose row has been dropped.
  flush(Family::kMessages, true);
  filters_->dead = &dead;
  const Rewrite result = rewrite(Family::kMessages, {file.name}, file.level, outputs);
  filters_->dead = nullptr;
  return result;
}

TableFiles::Rewrite TableFiles::merge(Family family, const std::vector<std::string>& names) {
  std::vector<std::string> outputs;
  filters_->dead = nullptr;
  return rewrite(family, names, 0, outputs);
}

TableFiles::Rewrite TableFiles::rewrite(Family family, const std::vector<std::string>& names, int level,
                                        std::vector<std::string>& outputs) {
  rocksdb::CompactionOptions options;
  options.compression = rocksdb::kNoCompression;
  options.max_subcompactions = 1;
  const rocksdb::Status status = db_->CompactFiles(options, handle(family), names, level, -1, &outputs);
  std::ranges::transform(outputs, outputs.begin(), file_name_of);
  if (is_no_room_to_compact(status)) return Rewrite::kNoRoom;
  // One of RocksDB's own compactions has taken the file, or has moved or replaced it.
  if (status.IsAborted() || status.IsInvalidArgument()) return Rewrite::kBusy;
  expect_ok(status);
  return Rewrite::kDone;
}

void TableFiles::set_compaction(Family family, Compaction compaction) {
  constexpr int kNever = 1'000'000;
  const bool normal = compaction == Compaction::kNormal;
  expect_ok(db_->SetOptions(
      handle(family), {{"disable_auto_compactions", compaction == Compaction::kPaused ? "true" : "false"},
                       {"level0_slowdown_writes_trigger", std::to_string(normal ? kLevel0Slowdown : kNever)},
                       {"level0_stop_writes_trigger", std::to_string(normal ? kLevel0Stop : kNever)}}));
}

bool TableFiles::take_refusal(Family family) {
  return refusals_->refused.at(handle(family)->GetID()).exchange(false);
}

bool TableFiles::compacting() const {
  std::uint64_t running = 0;
  return !db_->GetIntProperty(rocksdb::DB::Properties::kNumRunningCompactions, &running) || running > 0;
}

}  // namespace baton::journal
