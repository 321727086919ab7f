#include "journal/reserve.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <system_error>
#include <tuple>

#include "base/bytes.h"

namespace baton::journal {
namespace {

// Small, because the program that filled the disk may take whatever the write does not use.
constexpr std::uint64_t kLeastDrawBytes = 256 * kKiB;
constexpr std::uint64_t kStatBlockBytes = 512;
// The deepest file is DATA_DIR/staging/ITEM/FILE.
constexpr int kDataDirectoryDepth = 3;

// While the reserve is being lengthened, it holds blocks that its size does not show yet. So taking room from
// it must wait until that is done.
std::mutex& resizing() {
  static std::mutex mutex;
  return mutex;
}

bool shorten(const Path& file, std::uint64_t bytes) {
  return ::truncate(file.c_str(), static_cast<off_t>(bytes)) == 0;
}

}  // namespace

Path reserve_path(const Path& data_dir) { return data_dir / "disk.reserve"; }

std::uint64_t reserve_held(const Path& data_dir) {
  struct stat file{};
  if (::stat(reserve_path(data_dir).c_str(), &file) != 0) return 0;
  // A copied directory may have a sparse one.
  return std::min<std::uint64_t>(file.st_size, file.st_blocks * kStatBlockBytes);
}

void resize_reserve(const Path& data_dir, std::uint64_t bytes) {
  const std::lock_guard lock(resizing());
  const Path path = reserve_path(data_dir);
  if (bytes <= reserve_held(data_dir)) {
    std::ignore = shorten(path, bytes);
  } else if (const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644); file >= 0) {
    // Unlike posix_fallocate, this fails where the file system cannot hold blocks for a file.
    std::ignore = ::fallocate(file, 0, 0, static_cast<off_t>(bytes));
    ::close(file);
  }
}

bool draw_on_reserve(const Path& path, std::uint64_t bytes) {
  std::error_code error;
  Path directory = path.parent_path();
  for (int depth = 1; !std::filesystem::exists(directory / "lock", error); ++depth) {
    if (depth == kDataDirectoryDepth) return false;
    directory = directory.parent_path();
  }
  const std::lock_guard lock(resizing());
  const std::uint64_t held = reserve_held(directory);
  return held > 0 && shorten(reserve_path(directory), held - std::min(held, bytes + kLeastDrawBytes));
}

}  // namespace baton::journal
