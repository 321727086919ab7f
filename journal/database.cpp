#include "journal/database.h"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/listener.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/utilities/checkpoint.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.h"
#include "journal/body_index.h"
#include "journal/data_directory.h"
#include "journal/database_options.h"
#include "journal/guarded_file.h"
#include "journal/rocksdb_status.h"
#include "journal/space_tracker.h"

namespace baton::journal {
namespace {

// A batch's buffer is kept for the next one up to this size.
constexpr std::size_t kKeptBatchBytes = 8 * kMiB;
constexpr std::uint64_t kRemovalsInARange = 1'000'000;

class FailureListener final : public rocksdb::EventListener {
 public:
  explicit FailureListener(OnFailure on_failure) : on_failure_(std::move(on_failure)) {}

  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status* status) override {
    if (is_no_room_to_compact(*status)) *status = rocksdb::Status::OK();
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
  if (cancel) throw Error("the checkpoint was given up, because the disk is full or the member is stopping");
}

Database::Batch::Batch(Database& database)
    : database_(database), batch_(std::make_unique<rocksdb::WriteBatch>()) {}

Database::Batch::~Batch() = default;

void Database::Batch::reserve(std::size_t more_bytes) {
  if (batch_->Data().capacity() >= bytes() + more_bytes) return;
  std::string larger;
  larger.reserve(bytes() + more_bytes);
  batch_ = std::make_unique<rocksdb::WriteBatch>(std::move(larger.append(batch_->Data())));
}

void Database::Batch::put(Family family, std::string_view key, std::string_view value,
                          std::string_view rest) {
  if (rest.empty()) return expect_ok(batch_->Put(database_.handle(family), key, value));
  const rocksdb::Slice whole_key(key);
  const std::array<rocksdb::Slice, 2> parts{value, rest};
  expect_ok(batch_->Put(database_.handle(family), rocksdb::SliceParts(&whole_key, 1),
                        rocksdb::SliceParts(parts.data(), parts.size())));
}

void Database::Batch::erase_single(Family family, std::string_view key) {
  expect_ok(batch_->SingleDelete(database_.handle(family), key));
  if (family != Family::kMessages) return;
  ++removed_.count;
  if (database_.removals_.wants_keys()) {
    removed_.keys.emplace_back(key);
  } else {
    removed_.unlisted = true;
  }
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
  if (family != Family::kMessages) return;
  removed_.count += kRemovalsInARange;
  removed_.ranges.emplace_back(from, to);
}

std::size_t Database::Batch::bytes() const { return batch_->GetDataSize(); }

bool Database::Batch::empty() const { return batch_->Count() == 0; }

void Database::Batch::write(bool sync) {
  // By default RocksDB counts key comparisons in thread-local storage, which takes as long as the comparisons
  // do.
  rocksdb::SetPerfLevel(rocksdb::kDisable);
  rocksdb::WriteOptions options;
  options.sync = sync;
  expect_ok(database_.db_->Write(options, batch_.get()));
  on_written();
}

bool Database::Batch::write_unless_stalled() {
  rocksdb::WriteOptions options;
  options.sync = options.no_slowdown = true;
  const rocksdb::Status status = database_.db_->Write(options, batch_.get());
  if (status.IsIncomplete()) return false;
  expect_ok(status);
  on_written();
  return true;
}

void Database::Batch::on_written() {
  database_.written_bytes_ += bytes();
  if (removed_.count > 0) database_.removals_.add(std::exchange(removed_, {}));
  if (bytes() > kKeptBatchBytes) batch_ = std::make_unique<rocksdb::WriteBatch>();
  batch_->Clear();
}

Database::Database(Path directory, Mode mode, OnFailure on_failure, SpaceTracker* space)
    : directory_(std::move(directory)), space_(space), environment_(space) {
  if (mode == Mode::kCreate) {
    make_directory(directory_);
    write_format(directory_, FeatureLevel::k1);  // An empty journal may come to follow one of any level.
  }
  format_ = check_format(directory_);
  check_guards(directory_);
  bodies_.emplace(directory_);

  rocksdb::DBOptions options = database_options(environment_);
  options.create_if_missing = options.create_missing_column_families = mode == Mode::kCreate;
  options.listeners.push_back(std::make_shared<FailureListener>(std::move(on_failure)));
  auto families = family_options();
  for (auto& family : families) family.options.disable_auto_compactions = space_ == nullptr;
  tables_.emplace(options, families.at(static_cast<std::size_t>(Family::kMessages)).options);
  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status =
      mode == Mode::kRead ? rocksdb::DB::OpenForReadOnly(options, directory_, families, &handles_, &opened)
                          : rocksdb::DB::Open(options, directory_, families, &handles_, &opened);
  db_.reset(opened);
  if (status.IsNotFound() || (status.IsInvalidArgument() && lacks_a_part(options)))
    throw Damaged("{}", status.ToString());
  if (status.IsInvalidArgument() || status.IsNotSupported()) {
    throw Error(
        "RocksDB cannot open {} ({}). That is not damage: another version of Baton or of RocksDB may have "
        "written it",
        directory_.string(), status.ToString());
  }
  expect_ok(status);

  tables_->attach(directory_, *db_, handles_);
  if (space_ == nullptr) return;
  space_->watch_buffers([db = db_.get()] {
    std::uint64_t bytes = 0;
    return db->GetAggregatedIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables, &bytes) ? bytes : 0;
  });
}

// RocksDB reports a missing CURRENT file or column family as an invalid argument.
bool Database::lacks_a_part(const rocksdb::DBOptions& options) const {
  std::vector<std::string> found;
  const rocksdb::Status status = rocksdb::DB::ListColumnFamilies(options, directory_, &found);
  if (!status.ok()) return status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound();
  return std::ranges::any_of(family_options(), [&](const auto& family) {
    return std::ranges::find(found, family.name) == found.end();
  });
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
  if (space_ != nullptr) space_->watch_buffers(nullptr);
  for (auto* family : handles_) db_->DestroyColumnFamilyHandle(family).PermitUncheckedError();
  return std::exchange(db_, nullptr)->Close();
}

std::optional<std::string> Database::resolved(Family family, std::string_view key, std::string stored) const {
  if (family == Family::kMessages && is_body_pointer(stored)) return read_body(*this, key, stored);
  return stored;
}

std::optional<std::string> Database::get(Family family, std::string_view key) const {
  auto stored = get_stored(family, key);
  return stored ? resolved(family, key, std::move(*stored)) : std::nullopt;
}

std::optional<std::string> Database::get_stored(Family family, std::string_view key) const {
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
    values[i] = resolved(family, keys[i], std::move(found[i]));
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
  const auto visit_whole = [&](std::string_view key, std::string_view value) {
    if (family != Family::kMessages || !is_body_pointer(value)) return visit(key, value);
    const auto body = read_body(*this, key, value);
    return !body || visit(key, *body);
  };
  row->Seek(from);
  while (row->Valid() && visit_whole(row->key().ToStringView(), row->value().ToStringView())) row->Next();
  expect_ok(row->status());
}

void Database::await_room(std::uint64_t bytes) {
  if (space_ != nullptr) space_->await_room(bytes);
}

void Database::drop_files(Family family, std::string_view to) {
  const rocksdb::Slice end(to);
  expect_ok(rocksdb::DeleteFilesInRange(db_.get(), handle(family), nullptr, &end, false));
}

void Database::checkpoint(const Path& target) {
  rocksdb::Checkpoint* created = nullptr;
  expect_ok(rocksdb::Checkpoint::Create(db_.get(), &created));
  expect_ok(std::unique_ptr<rocksdb::Checkpoint>(created)->CreateCheckpoint(target));
  bodies_->link_into(target);
  write_format(target, format_);  // Read only now, so that it covers a raise during the checkpoint.
}

void Database::set_format(FeatureLevel level) {
  write_format(directory_, level);
  format_ = level;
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
