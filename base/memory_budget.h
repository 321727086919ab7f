#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace baton {

// Bytes that count against a MemoryBudget until this object is dropped, which may happen on any thread.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept { swap(other); }
  Reservation& operator=(Reservation&& other) noexcept {
    Reservation(std::move(other)).swap(*this);
    return *this;
  }
  ~Reservation() { resize(0); }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  // A default-constructed reservation belongs to no budget, and only remembers the number.
  void resize(std::uint64_t bytes) {
    if (used_) used_->fetch_add(bytes - bytes_, std::memory_order_relaxed);
    bytes_ = bytes;
  }

 private:
  friend class MemoryBudget;

  void swap(Reservation& other) noexcept {
    std::swap(used_, other.used_);
    std::swap(bytes_, other.bytes_);
  }

  std::shared_ptr<std::atomic<std::uint64_t>> used_;
  std::uint64_t bytes_ = 0;
};

// Counts the memory that clients make the broker hold, against limits.max_memory. It only counts: whoever is
// about to take memory asks has_room() first, and waits or refuses.
class MemoryBudget {
 public:
  // Each purpose must stop when so many sixteenths of the budget are in use, so that consumers go on while
  // producers wait. What is left above them is for the journal's own copies.
  enum class For : std::uint8_t {
    kProducers = 7,
    kConsumers = 9,        // Messages that are read from the disk to be delivered.
    kSmallProducers = 11,  // Those that hold little, and the one that is let through to finish.
  };

  explicit MemoryBudget(std::uint64_t limit) : limit_(limit) {}

  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  [[nodiscard]] std::uint64_t used() const { return used_->load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_room(For purpose, std::uint64_t bytes = 0) const {
    return used() + bytes <= limit_ / 16 * static_cast<std::uint64_t>(purpose);
  }
  // The most that one message, or one connection's open transactions, may take.
  [[nodiscard]] std::uint64_t largest_item() const { return limit_ / 4; }
  // The most that the queues' cache may take.
  [[nodiscard]] std::uint64_t largest_cache() const { return limit_ / 8; }

  [[nodiscard]] Reservation reserve(std::uint64_t bytes) {
    Reservation reservation;
    reservation.used_ = used_;
    reservation.resize(bytes);
    return reservation;
  }

 private:
  std::uint64_t limit_;
  std::shared_ptr<std::atomic<std::uint64_t>> used_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace baton
