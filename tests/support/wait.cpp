#include "tests/support/wait.h"

#include <algorithm>
#include <thread>

#include "base/error.h"

namespace baton::test {

bool eventually(const std::function<bool()>& condition, Duration limit) {
  const Instant deadline = std::chrono::steady_clock::now() + limit;
  for (Duration pause = 1ms; !condition(); pause = std::min<Duration>(2 * pause, 20ms)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void wait_until(std::string_view what, const std::function<bool()>& condition, Duration limit) {
  if (!eventually(condition, limit)) throw Error("waited {} in vain until {}", format_duration(limit), what);
}

bool stays(const std::function<bool()>& condition, Duration period) {
  return !eventually([&] { return !condition(); }, period);
}

}  // namespace baton::test
