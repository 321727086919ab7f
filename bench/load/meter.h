#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/time.h"

namespace baton::bench {

inline double seconds_between(Instant from, Instant to) {
  return std::chrono::duration<double>(to - from).count();
}

// The latencies of acknowledgements and the gaps between them, from `start` on.
class Meter {
 public:
  explicit Meter(Instant start) : start_(start), last_(start) {}

  void acknowledged(Instant sent, Instant now) {
    longest_gap_ = std::max(longest_gap_, seconds_between(last_, now));
    last_ = now;
    shortest_ = std::min(shortest_, seconds_between(sent, now));
    const auto second = static_cast<std::size_t>(seconds_between(start_, now));
    if (second >= per_second_.size()) per_second_.resize(second + 1);
    ++per_second_[second];
    const auto bucket = static_cast<std::size_t>(std::log1p(1e6 * seconds_between(sent, now)) / kStep);
    if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
    ++buckets_[bucket];
    ++count_;
  }

  // The latency that this share of the acknowledgements did not exceed, to within 1%.
  [[nodiscard]] double latency_ms(double share) const {
    const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count_)));
    std::size_t buckets = 0;
    for (std::uint64_t below = 0; below < rank;) below += buckets_[buckets++];
    return std::expm1(static_cast<double>(buckets) * kStep) / 1e3;
  }

  [[nodiscard]] double shortest_latency_ms() const { return count_ == 0 ? 0 : 1e3 * shortest_; }
  [[nodiscard]] double longest_gap_ms() const { return 1e3 * longest_gap_; }
  [[nodiscard]] const std::vector<std::uint64_t>& per_second() const { return per_second_; }

 private:
  static constexpr double kStep = 0.01;

  Instant start_;
  Instant last_;
  double shortest_ = std::numeric_limits<double>::max();
  double longest_gap_ = 0;
  std::uint64_t count_ = 0;
  std::vector<std::uint64_t> buckets_;  // Of the logarithm of microseconds.
  std::vector<std::uint64_t> per_second_;
};

}  // namespace baton::bench
