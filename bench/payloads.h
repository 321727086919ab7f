#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace baton::bench {

// Bytes that do not compress, that differ from message to message, and that a reader can check.
class Payloads {
 public:
  explicit Payloads(std::size_t size) : size_(size), pool_(kSpread + size, '\0') {
    std::mt19937 random;
    for (char& byte : pool_) byte = static_cast<char>(random());
  }

  // Consecutive numbers get parts of the pool that do not overlap, until the whole pool has been used.
  [[nodiscard]] std::string_view of(std::uint64_t number) const {
    return std::string_view(pool_).substr(number * (size_ + 1) % kSpread, size_);
  }

 private:
  static constexpr std::size_t kSpread = kMiB;

  std::size_t size_;
  std::string pool_;
};

}  // namespace baton::bench
