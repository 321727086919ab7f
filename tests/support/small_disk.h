#pragma once

#include <cstdint>
#include <filesystem>

namespace baton::test {

// A real file system of a fixed size, in memory, for as long as this object lasts.
class SmallDisk {
 public:
  // Mounting needs root, and a container must allow it.
  static bool available();
  static constexpr const char* kUnavailable = "this test mounts a tmpfs, which needs root and CAP_SYS_ADMIN";

  // Makes the directory, and mounts the file system there.
  SmallDisk(std::filesystem::path directory, std::uint64_t bytes);
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk();

  [[nodiscard]] std::uint64_t free_bytes() const;
  // Takes all that is free but `left`, as another program might.
  void fill(std::uint64_t left = 0) const;
  void remove_filling() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace baton::test
