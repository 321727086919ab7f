#pragma once

#include <algorithm>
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
  [[nodiscard]] std::uint64_t used() const { return value_of(passing_) + value_of(lasting_); }
  [[nodiscard]] bool has_room(For purpose, std::uint64_t bytes = 0) const {
    const std::uint64_t lasting = std::min(value_of(lasting_), limit_ / 16 * kMostLasting);
    return value_of(passing_) + lasting + bytes <= limit_ / 16 * static_cast<std::uint64_t>(purpose);
  }
  // The most that one message, or one connection's open transactions, may take.
  [[nodiscard]] std::uint64_t largest_item() const { return limit_ / 4; }
  // The most that the queues' cache may take.
  [[nodiscard]] std::uint64_t largest_cache() const { return limit_ / 8; }

  // For memory that comes back as messages are stored and consumed.
  [[nodiscard]] Reservation reserve(std::uint64_t bytes) { return reserve_in(passing_, bytes); }
  // For memory that does not, such as a connection or a queue's definition. The caller must bound it.
  [[nodiscard]] Reservation reserve_lasting(std::uint64_t bytes) { return reserve_in(lasting_, bytes); }

 private:
  using Counter = std::shared_ptr<std::atomic<std::uint64_t>>;

  // Waiting frees no lasting memory, so has_room() counts at most so many sixteenths of it.
  static constexpr std::uint64_t kMostLasting = 5;
  static_assert(kMostLasting < static_cast<std::uint64_t>(For::kProducers));

  static std::uint64_t value_of(const Counter& counter) { return counter->load(std::memory_order_relaxed); }
  static Reservation reserve_in(const Counter& counter, std::uint64_t bytes) {
    Reservation reservation;
    reservation.used_ = counter;
    reservation.resize(bytes);
    return reservation;
  }

  std::uint64_t limit_;
  Counter passing_ = std::make_shared<std::atomic<std::uint64_t>>(0);
  Counter lasting_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace baton
