#include "journal/wal_file_system.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "journal/wal_file.h"

namespace baton::journal {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class WritableWal final : public rocksdb::FSWritableFile {
 public:
  explicit WritableWal(std::shared_ptr<WalWriter> writer) : writer_(std::move(writer)) {}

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
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }

 private:
  std::shared_ptr<WalWriter> writer_;
};

class ReadableWal final : public rocksdb::FSSequentialFile {
 public:
  ReadableWal(std::unique_ptr<rocksdb::FSSequentialFile> file, std::uint64_t length)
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

class WalFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  WalFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  [[nodiscard]] const char* Name() const override { return "BatonWalFiles"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    if (!is_wal(name)) return target()->NewWritableFile(name, options, file, debug);
    return as_status([&] { *file = std::make_unique<WritableWal>(create(name)); });
  }

  IOStatus NewSequentialFile(const std::string& name, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(name, options, file, debug);
    if (!status.ok() || !is_wal(name)) return status;
    return as_status([&] { *file = std::make_unique<ReadableWal>(std::move(*file), length_of(name)); });
  }

  IOStatus GetFileSize(const std::string& name, const IOOptions& options, std::uint64_t* size,
                       IODebugContext* debug) override {
    IOStatus status = target()->GetFileSize(name, options, size, debug);
    if (!status.ok() || !is_wal(name)) return status;
    return as_status([&] { *size = length_of(name); });
  }

 private:
  std::shared_ptr<WalWriter> create(const Path& path) {
    auto writer = std::make_shared<WalWriter>(path);
    const std::lock_guard lock(mutex_);
    std::erase_if(writers_, [](const auto& entry) { return entry.second.expired(); });
    writers_[path] = writer;
    return writer;
  }

  // A checkpoint copies the WAL that is being written, whose end cannot be found by reading it.
  std::uint64_t length_of(const Path& path) {
    std::unique_lock lock(mutex_);
    const auto found = writers_.find(path);
    const auto writer = found == writers_.end() ? nullptr : found->second.lock();
    lock.unlock();
    return writer ? writer->length() : wal_length(path);
  }

  std::mutex mutex_;
  std::map<Path, std::weak_ptr<WalWriter>> writers_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> make_wal_file_system() { return std::make_shared<WalFileSystem>(); }

}  // namespace baton::journal
