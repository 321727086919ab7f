// A library for LD_PRELOAD, which makes each fsync and fdatasync take longer.
#include <sys/syscall.h>

#include <cerrno>

#include "bench/cloud_delays.h"

namespace baton::bench {
namespace {

const Delays& delays = map_delays();

int sync_slowly(long call, int file) {
  if (::syscall(call, file) != 0) return -1;
  timespec left = to_timespec(std::chrono::nanoseconds{delays.sync_nanoseconds});
  while (::nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
  return 0;
}

}  // namespace
}  // namespace baton::bench

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int fsync(int file) { return baton::bench::sync_slowly(SYS_fsync, file); }
extern "C" int fdatasync(int file) { return baton::bench::sync_slowly(SYS_fdatasync, file); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
