#pragma once

#include <cstdint>
#include <utility>

#include "base/memory_budget.h"

namespace baton::queues {

// A capped part of the memory budget, for things that stay in memory whatever consumers do. Like the budget,
// it only counts. A journal from a member with more memory can exceed a quota by any amount.
class MemoryQuota {
 public:
  // Bytes that count against the quota until this object is dropped. The quota must outlive it.
  class Charge {
   public:
    Charge() = default;
    explicit Charge(MemoryQuota& quota, std::uint64_t bytes = 0) : quota_(&quota) { resize(bytes); }
    Charge(Charge&& other) noexcept : quota_(other.quota_), bytes_(std::exchange(other.bytes_, 0)) {}
    Charge& operator=(Charge&& other) noexcept {
      std::swap(quota_, other.quota_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Charge() { resize(0); }

    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
    void resize(std::uint64_t bytes) {
      if (bytes == bytes_) return;
      quota_->used_.resize(quota_->used() + bytes - std::exchange(bytes_, bytes));
    }

   private:
    MemoryQuota* quota_ = nullptr;
    std::uint64_t bytes_ = 0;
  };

  MemoryQuota(MemoryBudget& budget, std::uint64_t limit) : limit_(limit), used_(budget.reserve_lasting(0)) {}

  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  [[nodiscard]] std::uint64_t used() const { return used_.bytes(); }
  [[nodiscard]] bool has_room(std::uint64_t bytes = 0) const { return used() + bytes <= limit_; }
  [[nodiscard]] bool far_exceeded() const { return used() > 2 * limit_; }

 private:
  std::uint64_t limit_;
  Reservation used_;
};

// About what one entry of a std::map or std::set takes beside its value.
inline constexpr std::uint64_t kMapNodeBytes = 48;

}  // namespace baton::queues
