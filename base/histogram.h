#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace baton {

// Counts latencies in fixed buckets.
struct Histogram {
  static constexpr std::array kBoundsSeconds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                             0.025,  0.05,    0.1,    0.25,  1.0,    5.0};

  // counts[i] is the number above bound i - 1 and at most bound i. The last has no upper bound.
  std::array<std::uint64_t, kBoundsSeconds.size() + 1> counts{};
  double sum_seconds = 0;

  void observe(std::chrono::duration<double> latency) {
    ++counts.at(std::lower_bound(kBoundsSeconds.begin(), kBoundsSeconds.end(), latency.count()) -
                kBoundsSeconds.begin());
    sum_seconds += latency.count();
  }
};

}  // namespace baton
