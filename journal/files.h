#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Blocking file operations. All but the ones that say otherwise throw an Error that names the path. Those
// that find the disk full first draw on the data directory's reserve.
namespace baton::journal {

using Path = std::filesystem::path;

// Stored bytes are missing, or not what was written. The message is the finding alone, without advice.
class Damaged : public Error {
 public:
  using Error::Error;
};

class File {
 public:
  // `flags` as for open(2).
  File(Path path, int flags);
  static File create(const Path& path);
  static File open(const Path& path);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  // Shorter than `size` only at the end of the file.
  std::string read(std::size_t size);
  std::string read_at(std::uint64_t offset, std::size_t size);
  // After what earlier calls wrote.
  void write(std::string_view bytes);
  void write_at(std::uint64_t offset, std::string_view bytes);
  void truncate(std::uint64_t bytes);
  void sync();
  // Leaves out metadata that reading does not need, such as times.
  void sync_data();
  // Starts writing that part to the disk, and does not wait.
  void start_sync(std::uint64_t offset, std::uint64_t bytes);
  // `operation` as for flock(2). False if a lock of someone else is in the way.
  [[nodiscard]] bool try_lock(int operation);

 private:
  Path path_;
  int descriptor_;
  std::uint64_t written_ = 0;
};

std::string read_file(const Path& path);
// Syncs the file, but not its directory.
void write_file(const Path& path, std::string_view bytes);
// Of a file or a directory.
void sync_path(const Path& path);
// Creates missing parents too, and syncs what it changed.
void make_directory(const Path& path);
// Syncs both parents.
void move_path(const Path& from, const Path& to);
// The names in a directory, sorted. None if it is absent.
std::vector<std::string> names_in(const Path& directory);

// These never fail, and pass over what they cannot reach.
void remove_tree(const Path& path);
std::uint64_t bytes_under(const Path& directory);

}  // namespace baton::journal
