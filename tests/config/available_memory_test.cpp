#include "config/available_memory.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/bytes.h"
#include "tests/support/process.h"

namespace baton::config {
namespace {

std::uint64_t memory_with(const std::map<std::string, std::string>& files) {
  const test::TempDir folder;
  for (const auto& [name, text] : files) {
    create_directories((folder / "root" / name).parent_path());
    test::write_file(folder / "root" / name, text + "\n");
  }
  return available_memory(folder / "root");
}

TEST(AvailableMemory, IsTheMachinesWithoutALowerLimit) {
  const auto machine = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  EXPECT_EQ(memory_with({}), machine);
  EXPECT_EQ(memory_with({{"proc/self/cgroup", "0::/a"}, {"sys/fs/cgroup/a/memory.max", "max"}}), machine);
  EXPECT_EQ(memory_with({{"proc/self/cgroup", "4:memory:/"},
                         {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"}}),
            machine);
}

TEST(AvailableMemory, TakesTheLowestLimitOfAVersion2CgroupAndItsAncestors) {
  std::map<std::string, std::string> files{{"proc/self/cgroup", "0::/a/b:c"},
                                           {"sys/fs/cgroup/other/memory.max", "1"},
                                           {"sys/fs/cgroup/a/b:c/memory.max", "4194304"}};
  EXPECT_EQ(memory_with(files), 4 * kMiB);
  files["sys/fs/cgroup/a/memory.high"] = "2097152";
  EXPECT_EQ(memory_with(files), 2 * kMiB);
  files["sys/fs/cgroup/memory.max"] = "1048576";
  EXPECT_EQ(memory_with(files), kMiB);
}

TEST(AvailableMemory, FindsTheLimitsOfVersion1FromInsideAContainer) {
  std::map<std::string, std::string> files{{"proc/self/cgroup", "5:cpu:/\n4:memory:/docker/id\n0::/"},
                                           {"sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152"}};
  EXPECT_EQ(memory_with(files), 2 * kMiB);
  files["sys/fs/cgroup/memory/memory.stat"] = "cache 1\nhierarchical_memory_limit 1048576";
  EXPECT_EQ(memory_with(files), kMiB);
}

}  // namespace
}  // namespace baton::config
