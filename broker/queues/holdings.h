#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "base/time.h"

namespace baton::queues {

// How many messages one consumer holds, and since when.
class Holdings {
 public:
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // When it got the message that it has had for longest.
  [[nodiscard]] std::optional<Instant> oldest() const {
    return counts_.empty() ? std::nullopt : std::optional(counts_.begin()->first);
  }
  // Since when that message has been its oldest. The time that a prefetched message waits for its turn does
  // not count, so a consumer that is only slow does not look stuck.
  [[nodiscard]] std::optional<Instant> stuck_since() const {
    return counts_.empty() ? std::nullopt : std::optional(std::max(counts_.begin()->first, progress_at_));
  }

  void add(Instant taken_at) {
    ++counts_.try_emplace(counts_.end(), taken_at)->second;
    ++size_;
  }
  // `taken_at` is as it was added.
  void remove(Instant taken_at, Instant now) {
    const auto found = counts_.find(taken_at);
    if (found == counts_.begin()) progress_at_ = now;
    if (--found->second == 0) counts_.erase(found);
    --size_;
  }

 private:
  std::map<Instant, std::uint64_t> counts_;  // Messages that were delivered together share an entry.
  std::uint64_t size_ = 0;
  Instant progress_at_{};
};

}  // namespace baton::queues
