#include "journal/environment.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/listener.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "journal/guarded_file.h"
#include "journal/rocksdb_status.h"
#include "journal/space_tracker.h"

namespace baton::journal {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// No exception may pass through RocksDB.
template <typename Step>
IOStatus as_status(const Step& step) {
  try {
    step();
    return {};
  } catch (const Damaged& finding) {
    return IOStatus::Corruption(finding.what());
  } catch (const std::exception& failure) {
    return IOStatus::IOError(failure.what());
  }
}

// Empty if there is none.
Path newest_wal_in(const Path& directory) {
  std::string newest;
  for (const auto& name : names_in(directory))
    if (is_wal(name) && name.size() >= newest.size()) newest = name;  // A longer name has a higher number.
  return newest.empty() ? Path() : directory / newest;
}

bool says_disk_is_full(const IOStatus& status) {
  return !status.ok() && std::ranges::any_of(std::array{ENOSPC, EDQUOT}, [&](int code) {
    return status.ToString().ends_with(std::generic_category().message(code));
  });
}

// Tables, and RocksDB's small files. RocksDB's own class would allocate ahead, and could not repeat a write
// after drawing on the reserve.
class PlainWritable final : public rocksdb::FSWritableFile {
 public:
  PlainWritable(const Path& path, SpaceTracker* space, bool compaction)
      : file_(File::create(path)), space_(space), compaction_(compaction) {}
  ~PlainWritable() override {
    if (space_ != nullptr && !compaction_) space_->on_flushing(-static_cast<std::int64_t>(length_));
  }

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
    if (space_ != nullptr && compaction_) {
      if (!space_->borrow(bytes.size())) return no_room_to_compact();
    } else if (space_ != nullptr) {
      space_->await_room(bytes.size());
      space_->on_flushing(static_cast<std::int64_t>(bytes.size()));
    }
    length_ += bytes.size();
    const IOStatus status = as_status([&] { file_.write(bytes.ToStringView()); });
    // Something else took the room between the check and the write.
    return compaction_ && says_disk_is_full(status) ? no_room_to_compact() : status;
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return as_status([&] { file_.sync_data(); });
  }
  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return as_status([&] { file_.sync(); });
  }
  IOStatus RangeSync(std::uint64_t offset, std::uint64_t bytes, const IOOptions& /*options*/,
                     IODebugContext* /*debug*/) override {
    return as_status([&] { file_.start_sync(offset, bytes); });
  }
  std::uint64_t GetFileSize(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return length_;
  }
  IOStatus Flush(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }

 private:
  File file_;
  SpaceTracker* space_;
  bool compaction_;
  std::uint64_t length_ = 0;
};

// RocksDB announces each table just before it creates the file.
class CompactionOutputs final : public rocksdb::EventListener {
 public:
  void OnTableFileCreationStarted(const rocksdb::TableFileCreationBriefInfo& table) override {
    const std::lock_guard lock(mutex_);
    if (table.reason == rocksdb::TableFileCreationReason::kCompaction) announced_.insert(table.file_path);
  }
  bool take(const std::string& path) {
    const std::lock_guard lock(mutex_);
    return announced_.erase(path) > 0;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> announced_;
};

class GuardedWritable final : public rocksdb::FSWritableFile {
 public:
  GuardedWritable(std::shared_ptr<GuardedFile> writer, SpaceTracker* space)
      : writer_(std::move(writer)), space_(space) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
    if (space_ != nullptr) space_->await_room(bytes.size());
    return as_status([&] { writer_->append(bytes.ToStringView()); });
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return as_status([&] { writer_->sync(); });
  }
  std::uint64_t GetFileSize(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return writer_->length();
  }
  IOStatus Flush(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
  // The filler stays, since a checkpoint that is being read may share the file.
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return as_status([&] { writer_->sync_guard(); });
  }

 private:
  std::shared_ptr<GuardedFile> writer_;
  SpaceTracker* space_;
};

// How much of a guarded file may be read. It grows while the file is being written.
using Length = std::function<std::uint64_t()>;

// To copy a WAL that was empty, RocksDB opens it and only then asks for its size. So the end must move with
// the syncs, or the copy would come up short and count as damage.
class GuardedReadable final : public rocksdb::FSSequentialFile {
 public:
  GuardedReadable(std::unique_ptr<rocksdb::FSSequentialFile> file, Length length)
      : file_(std::move(file)), length_(std::move(length)) {}

  IOStatus Read(std::size_t size, const IOOptions& options, rocksdb::Slice* bytes, char* scratch,
                IODebugContext* debug) override {
    return file_->Read(take(size), options, bytes, scratch, debug);
  }
  IOStatus Skip(std::uint64_t size) override { return file_->Skip(take(size)); }

 private:
  std::uint64_t take(std::uint64_t wanted) {
    const std::uint64_t taken = std::min(wanted, length_() - offset_);
    offset_ += taken;
    return taken;
  }

  std::unique_ptr<rocksdb::FSSequentialFile> file_;
  Length length_;
  std::uint64_t offset_ = 0;
};

class JournalFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  JournalFileSystem(SpaceTracker* space, std::shared_ptr<CompactionOutputs> outputs)
      : FileSystemWrapper(rocksdb::FileSystem::Default()), space_(space), outputs_(std::move(outputs)) {}

  [[nodiscard]] const char* Name() const override { return "BatonJournal"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& /*options*/,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* /*debug*/) override {
    if (!is_guarded(name))
      return as_status([&] { *file = std::make_unique<PlainWritable>(name, space_, outputs_->take(name)); });
    return as_status([&] {
      if (is_wal(name)) finish_newest_wal(Path(name).parent_path());
      // A compaction returns its room only after it has written the manifest, which therefore must not wait.
      *file = std::make_unique<GuardedWritable>(create(name), is_wal(name) ? space_ : nullptr);
    });
  }

  // RocksDB reopens a WAL during recovery only to truncate it, and carries on if that is not supported.
  IOStatus ReopenWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    return is_guarded(name) ? IOStatus::NotSupported()
                            : target()->ReopenWritableFile(name, options, file, debug);
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options, IODebugContext* debug) override {
    IOStatus status;
    if (space_ != nullptr && name.ends_with(".sst")) {
      std::error_code error;
      const std::uint64_t bytes = std::filesystem::file_size(name, error);
      space_->remove_table(error ? 0 : bytes, [&] { status = target()->DeleteFile(name, options, debug); });
      return status;
    }
    if (is_guarded(name)) status = as_status([&] { remove_guard(name); });
    return status.ok() ? target()->DeleteFile(name, options, debug) : status;
  }

  IOStatus NewSequentialFile(const std::string& name, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(name, options, file, debug);
    if (!status.ok() || !is_guarded(name)) return status;
    return as_status([&] { *file = std::make_unique<GuardedReadable>(std::move(*file), length_of(name)); });
  }

  IOStatus GetFileSize(const std::string& name, const IOOptions& options, std::uint64_t* size,
                       IODebugContext* debug) override {
    IOStatus status = target()->GetFileSize(name, options, size, debug);
    if (!status.ok() || !is_guarded(name)) return status;
    return as_status([&] { *size = length_of(name)(); });
  }

 private:
  // Syncs the current WAL before the next one is created. Otherwise a power cut could keep the start of the
  // next one and lose the end of this one.
  void finish_newest_wal(const Path& directory) {
    const Path newest = newest_wal_in(directory);
    if (const auto writer = writer_of(newest)) {
      writer->sync();
      writer->sync_guard();
    } else if (!newest.empty()) {
      sync_path(newest);
    }
  }

  std::shared_ptr<GuardedFile> create(const Path& path) {
    auto writer = std::make_shared<GuardedFile>(path);
    const std::lock_guard lock(mutex_);
    std::erase_if(writers_, [](const auto& entry) { return entry.second.expired(); });
    writers_[path] = writer;
    return writer;
  }

  // A checkpoint copies files that are being written. Only their synced part is sure to end with a whole
  // record.
  Length length_of(const Path& path) {
    if (auto writer = writer_of(path))
      return [writer = std::move(writer)] { return writer->synced_length(); };
    return [length = whole_length(path)] { return length; };
  }

  std::shared_ptr<GuardedFile> writer_of(const Path& path) {
    const std::lock_guard lock(mutex_);
    const auto found = writers_.find(path);
    return found == writers_.end() ? nullptr : found->second.lock();
  }

  SpaceTracker* space_;
  std::shared_ptr<CompactionOutputs> outputs_;
  std::mutex mutex_;
  std::map<Path, std::weak_ptr<GuardedFile>> writers_;
};

}  // namespace

Environment::Environment(SpaceTracker* space) {
  auto outputs = std::make_shared<CompactionOutputs>();
  env = rocksdb::NewCompositeEnv(std::make_shared<JournalFileSystem>(space, outputs));
  listener = std::move(outputs);
}

Environment::~Environment() = default;

}  // namespace baton::journal
