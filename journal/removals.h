#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace baton::journal {

// Messages that were removed. They tell the Reclaimer which tables are worth a look.
struct Removed {
  std::uint64_t count = 0;  // A removed range counts as many messages.
  // These list only what was removed while the disk was short of space, and only up to a limit.
  std::vector<std::string> keys;
  std::vector<std::pair<std::string, std::string>> ranges;
  bool unlisted = false;  // Some are in neither list.
};

// Passes removed messages from the writer's thread to the Reclaimer's.
class Removals {
 public:
  [[nodiscard]] bool wants_keys() const { return wants_keys_; }
  void want_keys(bool wanted) { wants_keys_ = wanted; }

  void add(Removed more) {
    const std::lock_guard lock(mutex_);
    removed_.count += more.count;
    const bool overflows = removed_.keys.size() + removed_.ranges.size() >= kMaxListed;
    removed_.unlisted = removed_.unlisted || more.unlisted || overflows;
    if (overflows) return;
    std::ranges::move(more.keys, std::back_inserter(removed_.keys));
    std::ranges::move(more.ranges, std::back_inserter(removed_.ranges));
  }

  [[nodiscard]] Removed take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(removed_, {});
  }

 private:
  static constexpr std::size_t kMaxListed = 200'000;

  std::atomic<bool> wants_keys_ = false;
  std::mutex mutex_;
  Removed removed_;
};

}  // namespace baton::journal
