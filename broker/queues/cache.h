#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <utility>

#include "base/bytes.h"
#include "base/scheduler.h"

namespace baton::queues {

// Shares out the memory in which queues keep messages that wait for a consumer.
class Cache {
 public:
  // One queue's part. `evict` must give all of it back.
  class Share {
   public:
    Share(Cache& cache, Task evict) : cache_(cache), evict_(std::move(evict)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { give_back(bytes_); }

    [[nodiscard]] bool has_room() const { return bytes_ < limit() && cache_.used_ < cache_.size_; }

    // Evicts this queue's messages if it has too many, and then those of the queues that came first.
    void make_room() {
      if (bytes_ >= limit()) evict_();
      while (cache_.used_ > cache_.size_ - limit()) cache_.users_.front()->evict_();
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

   private:
    [[nodiscard]] std::uint64_t limit() const { return cache_.size_ / 4; }

    Cache& cache_;
    Task evict_;
    std::uint64_t bytes_ = 0;
    std::list<Share*>::iterator place_;
  };

  explicit Cache(std::uint64_t size) : size_(size) {}

  [[nodiscard]] std::uint64_t used() const { return used_; }

  // How much to read at once, so that queues which read side by side do not evict each other's pages.
  [[nodiscard]] std::uint64_t page_bytes(std::uint64_t other_reads) const {
    return std::clamp<std::uint64_t>(size_ / 4 / (users_.size() + other_reads + 1), 4 * kKiB, 512 * kKiB);
  }

 private:
  std::uint64_t size_;
  std::uint64_t used_ = 0;
  std::list<Share*> users_;
};

}  // namespace baton::queues
