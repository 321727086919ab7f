#include "config/available_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "base/parse.h"

namespace baton::config {
namespace {

using std::filesystem::path;

constexpr std::uint64_t kNoMemoryLimit = std::numeric_limits<std::uint64_t>::max();

// A missing file, or one that says "max", sets no limit.
std::uint64_t limit_in(const path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return parse_number(word).value_or(kNoMemoryLimit);
}

// Version 1 reports the limits of ancestors here, even those that a container cannot see.
std::uint64_t inherited_limit_in(const path& file) {
  std::ifstream statistics(file);
  for (std::string name, value; statistics >> name >> value;)
    if (name == "hierarchical_memory_limit") return parse_number(value).value_or(kNoMemoryLimit);
  return kNoMemoryLimit;
}

std::uint64_t limit_of_cgroup(const path& folder) {
  return std::min({limit_in(folder / "memory.max"), limit_in(folder / "memory.high"),
                   limit_in(folder / "memory.limit_in_bytes"), inherited_limit_in(folder / "memory.stat")});
}

// In a container, `mount` itself is usually the process's cgroup, and the folders below it may not exist.
std::uint64_t lowest_limit(path mount, const path& cgroup) {
  std::uint64_t lowest = limit_of_cgroup(mount);
  for (const path& name : cgroup.relative_path()) lowest = std::min(lowest, limit_of_cgroup(mount /= name));
  return lowest;
}

}  // namespace

std::uint64_t available_memory(const path& root) {
  auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  const path mounts = root / "sys/fs/cgroup";
  // Each line is "ID:CONTROLLERS:PATH". The line of cgroup version 2 names no controllers.
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, cgroup;
       getline(lines, id, ':') && getline(lines, controllers, ':') && getline(lines, cgroup);) {
    if (controllers.empty() || std::ranges::count(split(controllers, ','), "memory") > 0)
      bytes = std::min(bytes, lowest_limit(mounts / controllers, cgroup));
  }
  return bytes;
}

}  // namespace baton::config
