#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace baton::bench {

// The file that BATON_DELAYS names. bench/cloud.py writes it, and changes it while the brokers run.
struct Delays {
  std::atomic<std::int64_t> sync_nanoseconds;
  std::atomic<std::int64_t> one_way_nanoseconds;
};

// Ends the process if it fails, so that nothing is measured without its delay.
inline const Delays& map_delays() noexcept {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): this runs before any thread starts.
  const char* path = std::getenv("BATON_DELAYS");
  const int file = path == nullptr ? -1 : ::open(path, O_RDONLY | O_CLOEXEC);
  const void* mapped = ::mmap(nullptr, sizeof(Delays), PROT_READ, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) {
    std::fputs("BATON_DELAYS must name a readable file of delays\n", stderr);
    std::_Exit(1);
  }
  ::close(file);
  return *static_cast<const Delays*>(mapped);
}

inline timespec to_timespec(std::chrono::nanoseconds time) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time);
  return {.tv_sec = seconds.count(), .tv_nsec = (time - seconds).count()};
}

}  // namespace baton::bench
