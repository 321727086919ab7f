#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <utility>

#include "base/bytes.h"
#include "base/memory_budget.h"
#include "base/scheduler.h"

namespace baton::queues {

// Divides the memory in which queues keep messages that wait for a consumer. The messages themselves are in
// the queues. One message may take the cache over its size, until the next trim().
class Cache {
 public:
  // What one queue has in the cache. `evict` must drop all of those messages from memory.
  class Share {
   public:
    Share(Cache& cache, Task evict) : cache_(cache), evict_(std::move(evict)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { give_back(bytes_); }

    [[nodiscard]] bool has_room() const {
      return bytes_ < limit() && cache_.used_ < cache_.size_ &&
             cache_.memory_.has_room(MemoryBudget::For::kConsumers);
    }

    // Evicts this queue's messages if it has too many, and then those of the queues that came first.
    void make_room() {
      if (bytes_ >= limit()) evict_();
      cache_.shrink_to(cache_.size_ - limit());
    }

    void take(std::uint64_t bytes) {
      if (bytes_ == 0) place_ = cache_.users_.insert(cache_.users_.end(), this);
      bytes_ += bytes;
      cache_.used_ += bytes;
    }

    void give_back(std::uint64_t bytes) {
      bytes_ -= bytes;
      cache_.used_ -= bytes;
      if (bytes != 0 && bytes_ == 0) cache_.users_.erase(place_);
    }

    [[nodiscard]] std::uint64_t limit() const { return cache_.size_ / 4; }

   private:
    friend class Cache;

    Cache& cache_;
    Task evict_;
    std::uint64_t bytes_ = 0;
    std::list<Share*>::iterator place_;
  };

  Cache(const MemoryBudget& memory, std::uint64_t size)
      : memory_(memory), size_(std::min(size, memory.largest_cache())) {}

  [[nodiscard]] std::uint64_t used() const { return used_; }

  // How much to read at once, so that queues which read side by side do not evict each other's pages.
  [[nodiscard]] std::uint64_t page_bytes(std::uint64_t other_reads) const {
    return std::clamp<std::uint64_t>(size_ / 4 / (users_.size() + other_reads + 1), 4 * kKiB, 512 * kKiB);
  }

  // Evicts what is over the cache's size, and more for as long as producers lack memory.
  void trim() {
    shrink_to(size_);
    while (used_ > 0 && !memory_.has_room(MemoryBudget::For::kProducers)) users_.front()->evict_();
  }

 private:
  void shrink_to(std::uint64_t bytes) {
    while (used_ > bytes) users_.front()->evict_();
  }

  const MemoryBudget& memory_;
  std::uint64_t size_;
  std::uint64_t used_ = 0;
  std::list<Share*> users_;
};

}  // namespace baton::queues
