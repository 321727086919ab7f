#include "journal/spare_files.h"

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <system_error>
#include <thread>
#include <utility>

#include "base/bytes.h"

namespace baton::journal {
namespace {

constexpr const char* kSpareExtension = ".spare";
constexpr std::uint64_t kFreedAtOnceBytes = 4 * kMiB;

}  // namespace

bool is_spare_file(std::string_view name) { return name.ends_with(kSpareExtension); }

SpareFiles::SpareFiles(const Path& directory) {
  for (const std::string& name : names_in(directory))
    if (is_spare_file(name)) left_over_.push_back(directory / name);
}

bool SpareFiles::take(const Path& name) {
  const std::lock_guard lock(mutex_);
  if (spares_.empty()) return false;
  std::error_code error;
  std::filesystem::rename(spares_.back().path, name, error);
  if (!error) spares_.pop_back();
  return !error;
}

void SpareFiles::add(const Path& file) {
  remove_left_over();  // One of them may have the name that this file is about to get.
  const Path path = Path(file).replace_extension(kSpareExtension);
  std::error_code error;
  // Through another link, a checkpoint or a backup still reads these bytes.
  const bool shared = std::filesystem::hard_link_count(file, error) != 1;
  if (shared || is_full() || ::access(file.c_str(), W_OK) != 0) return remove_tree(file);
  std::filesystem::rename(file, path, error);
  if (error) return remove_tree(file);
  const std::lock_guard lock(mutex_);
  spares_.push_back({path, std::chrono::steady_clock::now()});
}

bool SpareFiles::free_some() {
  remove_left_over();
  const Instant start = std::chrono::steady_clock::now();
  if (shrinking_.empty()) {
    const std::lock_guard lock(mutex_);
    if (spares_.empty() || elapsed(spares_.front().since, start) < kKeptFor) return false;
    shrinking_ = spares_.front().path;
    spares_.pop_front();
  }
  std::error_code error;
  const std::uint64_t bytes = std::filesystem::file_size(shrinking_, error);
  if (!error && bytes > kFreedAtOnceBytes)
    std::filesystem::resize_file(shrinking_, bytes - kFreedAtOnceBytes, error);
  if (error || bytes <= kFreedAtOnceBytes) remove_tree(std::exchange(shrinking_, {}));
  // The journal's syncs get the disk for at least half of the time.
  std::this_thread::sleep_for(std::chrono::steady_clock::now() - start);
  return true;
}

void SpareFiles::free_all() {
  remove_left_over();
  if (!shrinking_.empty()) remove_tree(std::exchange(shrinking_, {}));
  std::unique_lock lock(mutex_);
  const std::deque<Spare> spares = std::exchange(spares_, {});
  lock.unlock();
  for (const Spare& spare : spares) remove_tree(spare.path);
}

bool SpareFiles::is_full() {
  const std::lock_guard lock(mutex_);
  return spares_.size() >= kMostFiles;
}

void SpareFiles::remove_left_over() {
  for (const Path& path : std::exchange(left_over_, {})) remove_tree(path);
}

}  // namespace baton::journal
