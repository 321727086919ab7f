// Stands between a process and the C library, through LD_PRELOAD, and makes the disk under one directory
// misbehave. tests/support/faulty_disk.h drives it.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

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
const Switches* switches = nullptr;
int ledger = -1;

[[gnu::constructor]] void attach() {
  const char* control = secure_getenv(kControlVariable);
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

bool affects(int descriptor) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return ::readlink(link.c_str(), path.data(), path.size() - 1) > 0 && affects(path.data());
}

int failure(int code) {
  errno = code;
  return -1;
}

void record(const struct stat& file) {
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

int faulty_statvfs(const char* path, struct statvfs* space) {
  static auto* const real = next<int(const char*, struct statvfs*)>("statvfs");
  const int result = real(path, space);
  if (result == 0 && fault() >= Fault::kNearlyFull && affects(path)) space->f_bfree = space->f_bavail = 0;
  return result;
}

}  // namespace baton::test::disk
