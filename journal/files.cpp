#include "journal/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "journal/reserve.h"

namespace baton::journal {
namespace {

[[noreturn]] void throw_errno(std::string_view verb, const Path& path, int code = errno) {
  throw Error("cannot {} {}: {}", verb, path.string(), std::generic_category().message(code));
}

// Runs a system call that needs `bytes` of the disk for `path`. Returns its result, with errno set if it
// failed.
template <typename Call>
auto with_room(const Path& path, std::uint64_t bytes, const Call& call) {
  // One more try after the reserve has run out, since another thread may have just freed the last of it.
  for (bool drawn = true;; drawn = draw_on_reserve(path, bytes)) {
    const auto result = call();
    if (result >= 0 || (errno != ENOSPC && errno != EDQUOT) || !drawn) return result;
  }
}

template <typename Read>
std::string read_fully(const Path& path, std::size_t size, const Read& read_some) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const auto count = read_some(bytes.data(), filled, size - filled);
    if (count == 0) break;
    if (count > 0) filled += count;
    if (count < 0 && errno != EINTR) throw_errno("read", path);
  }
  bytes.resize(filled);
  return bytes;
}

Path parent_of(const Path& path) { return std::filesystem::absolute(path).parent_path(); }

}  // namespace

File::File(Path path, int flags)
    : path_(std::move(path)),
      descriptor_(with_room(path_, 0, [&] { return ::open(path_.c_str(), flags | O_CLOEXEC, 0644); })) {
  if (descriptor_ < 0) throw_errno("open", path_);
}

File File::create(const Path& path) { return {path, O_WRONLY | O_CREAT | O_TRUNC}; }
File File::open(const Path& path) { return {path, O_RDONLY}; }

File::File(File&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      written_(other.written_) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::string File::read(std::size_t size) {
  return read_fully(path_, size, [this](char* to, std::size_t done, std::size_t left) {
    return ::read(descriptor_, to + done, left);
  });
}

std::string File::read_at(std::uint64_t offset, std::size_t size) {
  return read_fully(path_, size, [&](char* to, std::size_t done, std::size_t left) {
    return ::pread(descriptor_, to + done, left, static_cast<off_t>(offset + done));
  });
}

void File::write(std::string_view bytes) {
  write_at(written_, bytes);
  written_ += bytes.size();
}

void File::write_at(std::uint64_t offset, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const auto count = with_room(path_, bytes.size() - done, [&] {
      return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                      static_cast<off_t>(offset + done));
    });
    if (count > 0) done += count;
    if (count < 0 && errno != EINTR) throw_errno("write", path_);
  }
}

void File::truncate(std::uint64_t bytes) {
  if (::ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) throw_errno("shorten", path_);
}

void File::sync_data() {
  if (::fdatasync(descriptor_) != 0) throw_errno("sync", path_);
}

void File::start_sync(std::uint64_t offset, std::uint64_t bytes) {
  const int result = ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes),
                                       SYNC_FILE_RANGE_WRITE);
  if (result != 0 && errno != ENOSYS) throw_errno("sync", path_);
}

void File::sync() {
  if (::fsync(descriptor_) != 0) throw_errno("sync", path_);
}

bool File::try_lock(int operation) {
  if (::flock(descriptor_, operation | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_errno("lock", path_);
  return false;
}

std::string read_file(const Path& path) {
  File file = File::open(path);
  return file.read(std::filesystem::file_size(path));
}

void write_file(const Path& path, std::string_view bytes) {
  File file = File::create(path);
  file.write(bytes);
  file.sync();
}

void sync_path(const Path& path) { File::open(path).sync(); }

void make_directory(const Path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return;
  make_directory(parent_of(path));
  if (with_room(path, 0, [&] { return ::mkdir(path.c_str(), 0777); }) != 0) {
    const int code = errno;
    if (!std::filesystem::is_directory(path, error)) throw_errno("create the directory", path, code);
  }
  sync_path(parent_of(path));
}

void move_path(const Path& from, const Path& to) {
  if (with_room(to, 0, [&] { return std::rename(from.c_str(), to.c_str()); }) != 0) throw_errno("move", from);
  sync_path(parent_of(to));
  if (parent_of(from) != parent_of(to)) sync_path(parent_of(from));
}

std::vector<std::string> names_in(const Path& directory) {
  std::error_code error;
  const std::filesystem::directory_iterator entries(directory, error);
  if (error && error != std::errc::no_such_file_or_directory) throw_errno("list", directory, error.value());
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

void remove_tree(const Path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::uint64_t bytes_under(const Path& directory) {
  std::uint64_t total = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code no_file;
    const auto size = entry->file_size(no_file);
    if (!no_file) total += size;
  }
  return total;
}

}  // namespace baton::journal
