#include "journal/file_guard.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <memory>
#include <string>
#include <string_view>

#include "journal/checksums.h"
#include "journal/wal_file_system.h"

namespace baton::journal {
namespace {

constexpr std::string_view kNeededSuffix = ".needed";
constexpr const char* kSealFile = "SEAL";

bool is_manifest(const Path& path) { return path.filename().string().starts_with("MANIFEST-"); }

std::string manifest_summary(const Path& directory) {
  std::string summary;
  for (const auto& name : names_in(directory)) {
    if (is_manifest(name)) summary += fmt::format("{} {:08x}\n", name, crc32(read_file(directory / name)));
  }
  return summary;
}

void remove_synced(const Path& path) {
  if (std::filesystem::remove(path)) sync_path(path.parent_path());
}

class GuardedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  GuardedFileSystem() : FileSystemWrapper(make_wal_file_system()) {}

  [[nodiscard]] const char* Name() const override { return "BatonFileGuard"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    const Path directory = Path(name).parent_path();
    rocksdb::IOStatus status;
    if (is_manifest(name)) status = as_status([&] { remove_synced(directory / kSealFile); });
    if (status.ok()) status = target()->NewWritableFile(name, options, file, debug);
    if (!status.ok() || !is_wal(name)) return status;
    return as_status([&] {
      sync_newest_log_before(name);
      sync_path(directory);  // The log must be sure to exist before its marker may.
      File::create(name + std::string(kNeededSuffix));
    });
  }

  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status;
    if (is_wal(name)) status = as_status([&] { remove_synced(name + std::string(kNeededSuffix)); });
    return status.ok() ? target()->DeleteFile(name, options, debug) : status;
  }

 private:
  // Otherwise a power cut could keep the start of a log and lose the unsynced end of the one before it.
  static void sync_newest_log_before(const Path& next) {
    Path newest;
    for (const auto& name : names_in(next.parent_path())) {
      const Path path = next.parent_path() / name;
      if (!is_wal(name) || path == next) continue;
      if (path.native().size() >= newest.native().size()) newest = path;  // Numbers outgrow their padding.
    }
    if (!newest.empty()) sync_path(newest);
  }
};

}  // namespace

rocksdb::Env* guarded_environment() {
  // Never destroyed: RocksDB's threads outlive static objects.
  static auto* const environment = rocksdb::NewCompositeEnv(std::make_shared<GuardedFileSystem>()).release();
  return environment;
}

void seal(const Path& directory) {
  const Path draft = directory / "SEAL.draft";
  write_file(draft, manifest_summary(directory));
  move_path(draft, directory / kSealFile);
}

void check_guarded_files(const Path& directory) {
  for (const auto& name : names_in(directory)) {
    if (!name.ends_with(kNeededSuffix)) continue;
    const Path log_file = directory / name.substr(0, name.size() - kNeededSuffix.size());
    if (!std::filesystem::exists(log_file))
      throw Damaged("the write-ahead log {} is missing", log_file.string());
  }
  if (std::filesystem::exists(directory / kSealFile) &&
      read_file(directory / kSealFile) != manifest_summary(directory)) {
    throw Damaged("the manifest in {} is missing, or has changed since it was closed", directory.string());
  }
}

}  // namespace baton::journal
