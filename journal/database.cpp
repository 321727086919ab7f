#include "journal/database.h"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/listener.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/utilities/checkpoint.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "journal/data_directory.h"
#include "journal/database_options.h"
#include "journal/guarded_file.h"

namespace baton::journal {
namespace {

// A batch's buffer is kept for the next one up to this size.
constexpr std::size_t kKeptBatchBytes = 8 * kMiB;
// reclaim() acts when the removed messages probably take this much space, or after so many calls.
constexpr std::uint64_t kWorthReclaimingBytes = 4 * kMiB;
constexpr int kMaxReclaimsPutOff = 30;
constexpr std::uint64_t kRemovalsInARange = 1'000'000;

void expect_ok(const rocksdb::Status& status) {
  if (status.ok()) return;
  if (status.IsCorruption() || status.IsPathNotFound()) throw Damaged("{}", status.ToString());
  throw Error("the journal's disk failed: {}", status.ToString());
}

class FailureListener final : public rocksdb::EventListener {
 public:
  explicit FailureListener(OnFailure on_failure) : on_failure_(std::move(on_failure)) {}

  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status* status) override {
    try {
      expect_ok(*status);
    } catch (const Error& failure) {
      if (on_failure_) on_failure_(failure);
    }
  }

  // Resuming would drop the failed write and take later ones, which leaves a hole in the log.
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* resume) override {
    *resume = false;
  }

 private:
  OnFailure on_failure_;
};

}  // namespace

void check_cancel(const Cancel& cancel) {
  if (cancel) throw Error("the member is stopping");
}

Database::Batch::Batch(Database& database)
    : database_(database), batch_(std::make_unique<rocksdb::WriteBatch>()) {}

Database::Batch::~Batch() = default;

void Database::Batch::put(Family family, std::string_view key, std::string_view value) {
  expect_ok(batch_->Put(database_.handle(family), key, value));
}

void Database::Batch::erase_single(Family family, std::string_view key) {
  expect_ok(batch_->SingleDelete(database_.handle(family), key));
  if (family == Family::kMessages) ++removals_;
}

void Database::Batch::erase(Family family, std::string_view key) {
  expect_ok(batch_->Delete(database_.handle(family), key));
}

void Database::Batch::erase_range(Family family, std::string_view from, std::string_view to) {
  if (from >= to) return;
  if (family == Family::kMessages && from.size() == kHintedKeyBytes) {
    erase_single(family, from);
    return erase_range(family, std::string(from) + '\0', to);
  }
  expect_ok(batch_->DeleteRange(database_.handle(family), from, to));
  if (family == Family::kMessages) removals_ += kRemovalsInARange;
}

std::size_t Database::Batch::bytes() const { return batch_->GetDataSize(); }

void Database::Batch::write(bool sync) {
  // Counting comparisons, in a shared library's thread-local storage, costs as much as making them.
  rocksdb::SetPerfLevel(rocksdb::kDisable);
  rocksdb::WriteOptions options;
  options.sync = sync;
  expect_ok(database_.db_->Write(options, batch_.get()));
  database_.removals_ += std::exchange(removals_, 0);
  if (bytes() > kKeptBatchBytes) batch_ = std::make_unique<rocksdb::WriteBatch>();
  batch_->Clear();
}

Database::Database(Path directory, Mode mode, OnFailure on_failure) : directory_(std::move(directory)) {
  if (mode == Mode::kCreate) {
    make_directory(directory_);
    write_format(directory_);
  }
  check_format(directory_);
  check_guards(directory_);

  rocksdb::DBOptions options = database_options();
  options.create_if_missing = options.create_missing_column_families = mode == Mode::kCreate;
  options.listeners.push_back(std::make_shared<FailureListener>(std::move(on_failure)));
  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status =
      mode == Mode::kRead
          ? rocksdb::DB::OpenForReadOnly(options, directory_, family_options(), &handles_, &opened)
          : rocksdb::DB::Open(options, directory_, family_options(), &handles_, &opened);
  db_.reset(opened);
  // This is how RocksDB reports a missing CURRENT file or column family.
  if (status.IsInvalidArgument() || status.IsNotFound()) throw Damaged("{}", status.ToString());
  expect_ok(status);
}

Database::~Database() {
  if (db_) release().PermitUncheckedError();
}

void Database::close() {
  rocksdb::FlushOptions options;
  options.allow_write_stall = true;
  expect_ok(db_->Flush(options, handles_));
  expect_ok(release());
}

rocksdb::Status Database::release() {
  for (auto* family : handles_) db_->DestroyColumnFamilyHandle(family).PermitUncheckedError();
  return std::exchange(db_, nullptr)->Close();
}

std::optional<std::string> Database::get(Family family, std::string_view key) const {
  std::string value;
  const rocksdb::Status status = db_->Get({}, handle(family), key, &value);
  if (status.IsNotFound()) return std::nullopt;
  expect_ok(status);
  return value;
}

std::vector<std::optional<std::string>> Database::get(Family family,
                                                      const std::vector<std::string>& keys) const {
  if (keys.empty()) return {};
  std::vector<std::string> found;
  const auto statuses = db_->MultiGet({}, std::vector(keys.size(), handle(family)),
                                      std::vector<rocksdb::Slice>(keys.begin(), keys.end()), &found);
  std::vector<std::optional<std::string>> values(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (statuses[i].IsNotFound()) continue;
    expect_ok(statuses[i]);
    values[i] = std::move(found[i]);
  }
  return values;
}

void Database::scan(Family family, std::string_view from, std::string_view to, const Visit& visit) const {
  if (!to.empty() && from >= to) return;
  const rocksdb::Slice bound(to);
  rocksdb::ReadOptions options;
  options.fill_cache = false;  // A backlog is read once.
  if (!to.empty()) options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator(options, handle(family)));
  row->Seek(from);
  while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) row->Next();
  expect_ok(row->status());
}

void Database::drop_files(Family family, std::string_view to) {
  const rocksdb::Slice end(to);
  expect_ok(rocksdb::DeleteFilesInRange(db_.get(), handle(family), nullptr, &end, false));
}

void Database::reclaim() {
  // Removals are small, so they alone may never fill a write buffer. Once in a file, they get it compacted.
  if (removals_ == 0) return;
  rocksdb::ColumnFamilyMetaData family;
  db_->GetColumnFamilyMetaData(handle(Family::kMessages), &family);
  if (family.size < kWorthReclaimingBytes) return;
  std::uint64_t rows = 1;
  for (const auto& level : family.levels) {
    for (const auto& file : level.files) rows += file.num_entries;
  }
  if (removals_ * (family.size / rows) < kWorthReclaimingBytes && ++reclaims_put_off_ < kMaxReclaimsPutOff) {
    return;
  }
  removals_ = reclaims_put_off_ = 0;
  rocksdb::FlushOptions options;
  options.wait = false;
  options.allow_write_stall = true;
  expect_ok(db_->Flush(options, handle(Family::kMessages)));
}

void Database::checkpoint(const Path& target) {
  rocksdb::Checkpoint* created = nullptr;
  expect_ok(rocksdb::Checkpoint::Create(db_.get(), &created));
  expect_ok(std::unique_ptr<rocksdb::Checkpoint>(created)->CreateCheckpoint(target));
  write_format(target);
}

void Database::verify_files(const Cancel& cancel) const {
  std::vector<rocksdb::LiveFileMetaData> files;
  db_->GetLiveFilesMetaData(&files);
  const rocksdb::Options options = db_->GetOptions(handle(Family::kMessages));
  for (const auto& file : files) {
    check_cancel(cancel);
    expect_ok(rocksdb::VerifySstFileChecksum(options, {}, directory_ / file.relative_filename));
  }
}

}  // namespace baton::journal
