#include "tests/support/small_disk.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "tests/support/temp_dir.h"

namespace baton::test {
namespace {

constexpr const char* kFillingFile = "filling";

}  // namespace

bool SmallDisk::available() {
  try {
    const TempDir folder;
    const SmallDisk disk(folder / "disk", kMiB);
    return true;
  } catch (const Error&) {
    return false;
  }
}

SmallDisk::SmallDisk(std::filesystem::path directory, std::uint64_t bytes)
    : directory_(std::move(directory)) {
  std::filesystem::create_directories(directory_);
  if (::mount("tmpfs", directory_.c_str(), "tmpfs", 0, fmt::format("size={}", bytes).c_str()) != 0)
    throw Error("cannot mount a tmpfs: {}", std::generic_category().message(errno));
}

SmallDisk::~SmallDisk() { ::umount2(directory_.c_str(), MNT_DETACH); }

std::uint64_t SmallDisk::free_bytes() const { return std::filesystem::space(directory_).available; }

void SmallDisk::fill(std::uint64_t left) const {
  const auto path = directory_ / kFillingFile;
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0) throw Error("cannot create {}", path.string());
  // In steps, since a member may be writing too.
  for (std::uint64_t free = free_bytes(); free > left; free = free_bytes()) {
    std::ignore = ::fallocate(file, 0, static_cast<off_t>(std::filesystem::file_size(path)),
                              static_cast<off_t>(std::min<std::uint64_t>(free - left, 16 * kMiB)));
  }
  ::close(file);
}

void SmallDisk::remove_filling() const { std::filesystem::remove(directory_ / kFillingFile); }

}  // namespace baton::test
