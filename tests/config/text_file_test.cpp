#include "config/text_file.h"

#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <functional>

#include "base/error.h"
#include "tests/support/temp_dir.h"

namespace {

// Sees each file or folder that is about to be synced, and returns whether that may succeed.
std::function<bool(const std::filesystem::path&)> before_fsync;

}  // namespace

// Takes the place of the C library's in this program.
extern "C" int fsync(int fd) {
  if (before_fsync && !before_fsync(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)))) {
    errno = EIO;
    return -1;
  }
  return static_cast<int>(syscall(SYS_fsync, fd));
}

namespace baton::config {
namespace {

TEST(TextFile, ItsFolderIsSyncedAfterTheRenameAndAFailureIsReported) {
  const test::TempDir folder;
  const auto file = folder / "users.toml";
  std::vector<std::string> contents_at_folder_syncs;
  before_fsync = [&](const std::filesystem::path& path) {
    if (!equivalent(path, folder.path())) return true;
    contents_at_folder_syncs.push_back(test::read_file(file));
    return contents_at_folder_syncs.size() == 1;
  };
  replace_text_file(file, "first");
  EXPECT_THAT([&] { replace_text_file(file, "second"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("cannot sync its folder")));
  before_fsync = nullptr;
  EXPECT_THAT(contents_at_folder_syncs, testing::ElementsAre("first", "second"));
}

}  // namespace
}  // namespace baton::config
