#include "journal/environment.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "journal/guarded_file.h"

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
    if (is_wal(name) && name.size() >= newest.size()) newest = name;  // Numbers outgrow their padding.
  return newest.empty() ? Path() : directory / newest;
}

class GuardedWritable final : public rocksdb::FSWritableFile {
 public:
  explicit GuardedWritable(std::shared_ptr<GuardedFile> writer) : writer_(std::move(writer)) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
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
};

class GuardedReadable final : public rocksdb::FSSequentialFile {
 public:
  GuardedReadable(std::unique_ptr<rocksdb::FSSequentialFile> file, std::uint64_t length)
      : file_(std::move(file)), left_(length) {}

  IOStatus Read(std::size_t size, const IOOptions& options, rocksdb::Slice* bytes, char* scratch,
                IODebugContext* debug) override {
    return file_->Read(take(size), options, bytes, scratch, debug);
  }
  IOStatus Skip(std::uint64_t size) override { return file_->Skip(take(size)); }

 private:
  std::uint64_t take(std::uint64_t wanted) {
    const std::uint64_t taken = std::min(wanted, left_);
    left_ -= taken;
    return taken;
  }

  std::unique_ptr<rocksdb::FSSequentialFile> file_;
  std::uint64_t left_;
};

class JournalFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  JournalFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  [[nodiscard]] const char* Name() const override { return "BatonJournal"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    if (!is_guarded(name)) return target()->NewWritableFile(name, options, file, debug);
    return as_status([&] {
      if (is_wal(name)) finish_newest_wal(Path(name).parent_path());
      *file = std::make_unique<GuardedWritable>(create(name));
    });
  }

  // Recovery would trim a WAL that it still needs, and does without.
  IOStatus ReopenWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    return is_guarded(name) ? IOStatus::NotSupported()
                            : target()->ReopenWritableFile(name, options, file, debug);
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options, IODebugContext* debug) override {
    IOStatus status;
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
    return as_status([&] { *size = length_of(name); });
  }

 private:
  // Otherwise a power cut could keep the start of the next one and lose the end of this one.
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
  std::uint64_t length_of(const Path& path) {
    const auto writer = writer_of(path);
    return writer ? writer->synced_length() : whole_length(path);
  }

  std::shared_ptr<GuardedFile> writer_of(const Path& path) {
    const std::lock_guard lock(mutex_);
    const auto found = writers_.find(path);
    return found == writers_.end() ? nullptr : found->second.lock();
  }

  std::mutex mutex_;
  std::map<Path, std::weak_ptr<GuardedFile>> writers_;
};

}  // namespace

rocksdb::Env* environment() {
  // Never destroyed: RocksDB's threads outlive static objects.
  static auto* const made = rocksdb::NewCompositeEnv(std::make_shared<JournalFileSystem>()).release();
  return made;
}

}  // namespace baton::journal
