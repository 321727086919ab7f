// Stands between a process and the C library, through LD_PRELOAD, and makes the disk under one directory
// misbehave. tests/support/faulty_disk.h drives it.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <string>
#include <string_view>

#include "tests/faulty_disk/control.h"

namespace baton::test::disk {
namespace {

// Set before main, and never destroyed: threads may write while the process exits.
const char* root = nullptr;
const char* control = nullptr;
const Switches* switches = nullptr;
int ledger = -1;

[[gnu::constructor]] void attach() {
  control = secure_getenv(kControlVariable);
  if (control == nullptr) return;
  const int file = ::open((std::string(control) + kSwitchesFile).c_str(), O_RDONLY | O_CLOEXEC);
  void* mapped = ::mmap(nullptr, sizeof(Switches), PROT_READ, MAP_SHARED, file, 0);
  ledger = ::open((std::string(control) + kLedgerFile).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (mapped == MAP_FAILED || ledger < 0) std::abort();
  ::close(file);
  switches = static_cast<const Switches*>(mapped);
  root = secure_getenv(kRootVariable);
}

Fault fault() { return switches == nullptr ? Fault::kNone : switches->fault.load(); }

bool affects(std::string_view path) { return root != nullptr && path.starts_with(root); }

std::string link_to(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool affects(int descriptor) {
  std::array<char, PATH_MAX> path{};
  return ::readlink(link_to(descriptor).c_str(), path.data(), path.size() - 1) > 0 && affects(path.data());
}

int failure(int code) {
  errno = code;
  return -1;
}

std::string overwritten_of(const struct stat& file) {
  return std::string(control) + kOverwrittenFile + std::to_string(file.st_ino);
}

void keep_overwritten(int descriptor, off_t offset, std::size_t size) {
  struct stat file{};
  if (!affects(descriptor) || ::fstat(descriptor, &file) != 0 || offset >= file.st_size) return;
  const Overwrite overwrite{static_cast<std::uint64_t>(offset),
                            std::min<std::uint64_t>(size, file.st_size - offset)};
  std::string kept(reinterpret_cast<const char*>(&overwrite), sizeof overwrite);
  kept.resize(sizeof overwrite + overwrite.bytes);
  const int from = ::open(link_to(descriptor).c_str(), O_RDONLY | O_CLOEXEC);
  const int to = ::open(overwritten_of(file).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (::pread(from, kept.data() + sizeof overwrite, overwrite.bytes, offset) < 0 ||
      ::syscall(SYS_write, to, kept.data(), kept.size()) < 0) {
    std::abort();
  }
  ::close(from);
  ::close(to);
}

void record(const struct stat& file) {
  ::unlink(overwritten_of(file).c_str());
  const SyncedLength length{file.st_ino, static_cast<std::uint64_t>(file.st_size)};
  if (S_ISREG(file.st_mode) && ::syscall(SYS_write, ledger, &length, sizeof length) < 0) std::abort();
}

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int sync_with(long call, int descriptor) {
  struct stat before{};
  const bool affected = affects(descriptor) && ::fstat(descriptor, &before) == 0;
  while (affected && fault() == Fault::kSyncsHang) ::usleep(2000);
  if (affected && fault() == Fault::kSyncsFail) return failure(EIO);
  const auto result = static_cast<int>(::syscall(call, descriptor));
  if (affected && result == 0) record(before);
  return result;
}

bool has_no_room(int descriptor) { return fault() == Fault::kFull && affects(descriptor); }

}  // namespace

// The labels give these the C library's names, without a clash with its declarations.
int faulty_fsync(int descriptor) __asm__("fsync");
int faulty_fdatasync(int descriptor) __asm__("fdatasync");
int faulty_open(const char* path, int flags, ...) __asm__("open");
int faulty_open64(const char* path, int flags, ...) __asm__("open64") __attribute__((alias("open")));
ssize_t faulty_write(int descriptor, const void* bytes, size_t size) __asm__("write");
ssize_t faulty_pwrite(int descriptor, const void* bytes, size_t size, off_t offset) __asm__("pwrite");
int faulty_statvfs(const char* path, struct statvfs* space) __asm__("statvfs");
int faulty_statvfs64(const char* path, struct statvfs* space) __asm__("statvfs64")
    __attribute__((alias("statvfs")));

int faulty_fsync(int descriptor) { return sync_with(SYS_fsync, descriptor); }
int faulty_fdatasync(int descriptor) { return sync_with(SYS_fdatasync, descriptor); }

int faulty_open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const bool creates = (flags & O_CREAT) != 0;
  const mode_t mode = creates || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  static auto* const real = next<int(const char*, int, ...)>("open");
  const int descriptor = real(path, flags, mode);
  struct stat file{};
  if (creates && descriptor >= 0 && affects(descriptor) && ::fstat(descriptor, &file) == 0 &&
      file.st_size == 0) {
    record(file);
  }
  return descriptor;
}

ssize_t faulty_write(int descriptor, const void* bytes, size_t size) {
  static auto* const real = next<ssize_t(int, const void*, size_t)>("write");
  return has_no_room(descriptor) ? failure(ENOSPC) : real(descriptor, bytes, size);
}

ssize_t faulty_pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  static auto* const real = next<ssize_t(int, const void*, size_t, off_t)>("pwrite");
  if (has_no_room(descriptor)) return failure(ENOSPC);
  keep_overwritten(descriptor, offset, size);
  return real(descriptor, bytes, size, offset);
}

int faulty_statvfs(const char* path, struct statvfs* space) {
  static auto* const real = next<int(const char*, struct statvfs*)>("statvfs");
  const int result = real(path, space);
  if (result == 0 && fault() == Fault::kNearlyFull && affects(path)) space->f_bfree = space->f_bavail = 0;
  return result;
}

}  // namespace baton::test::disk
