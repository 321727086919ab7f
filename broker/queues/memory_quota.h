#pragma once

#include <cstdint>

#include "base/memory_budget.h"

namespace baton::queues {

// A capped part of the memory budget, for things that stay in memory whatever consumers do. Without the cap
// they could use up the budget, and producers would wait for ever. Like the budget, it only counts.
class MemoryQuota {
 public:
  // Bytes that count against the quota and against the whole budget, until this object is dropped.
  class Charge {
   public:
    Charge() = default;
    explicit Charge(MemoryQuota& quota, std::uint64_t bytes = 0)
        : in_quota_(quota.own_.reserve(bytes)), in_budget_(quota.budget_.reserve(bytes)) {}

    [[nodiscard]] std::uint64_t bytes() const { return in_quota_.bytes(); }
    void resize(std::uint64_t bytes) {
      in_quota_.resize(bytes);
      in_budget_.resize(bytes);
    }

   private:
    Reservation in_quota_;
    Reservation in_budget_;
  };

  MemoryQuota(MemoryBudget& budget, std::uint64_t limit) : budget_(budget), own_(limit) {}

  [[nodiscard]] std::uint64_t limit() const { return own_.limit(); }
  [[nodiscard]] std::uint64_t used() const { return own_.used(); }
  [[nodiscard]] bool has_room(std::uint64_t bytes = 0) const { return used() + bytes <= limit(); }

 private:
  MemoryBudget& budget_;
  MemoryBudget own_;
};

// About what one entry of a std::map or std::set takes beside its value.
inline constexpr std::uint64_t kMapNodeBytes = 48;

}  // namespace baton::queues
