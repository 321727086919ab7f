#pragma once

#include <cstdint>
#include <filesystem>

namespace baton::config {

// The bytes of memory that this process may use: the machine's, or the lowest limit of the process's cgroup
// and its ancestors if that is less. Tests give another `root` for /proc and /sys.
std::uint64_t available_memory(const std::filesystem::path& root = "/");

}  // namespace baton::config
