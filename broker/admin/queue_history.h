#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/time.h"

namespace baton::admin {

// The last hour's depths and rates of each queue, and of all together. It is fed in passes over the queues.
class QueueHistory {
 public:
  static constexpr Duration kLength = 1h;
  static constexpr Duration kSpacing = 10s;
  static constexpr Duration kRateWindow = 1min;
  // When many queues are busy, each keeps fewer of its older samples, but at least kFewestSamples.
  static constexpr std::size_t kMaxSamples = 500'000;
  static constexpr std::size_t kFewestSamples = 24;

  struct Counts {
    std::uint64_t depth = 0;
    std::uint64_t added = 0;
  };
  // Messages a second.
  struct Rates {
    double in = 0;
    double out = 0;

    [[nodiscard]] double growth() const { return in - out; }
  };
  struct Point {
    Duration age{};
    std::uint64_t depth = 0;
    Rates rates;  // Since the point before it.
  };

  explicit QueueHistory(Instant start) : start_(start) {}

  void begin_pass(Instant now);
  void record(std::uint64_t queue_id, Counts counts);
  // Forgets the queues that the pass has not recorded.
  void end_pass();

  // `counts` are the queue's present ones.
  [[nodiscard]] Rates rates(std::uint64_t queue_id, Counts counts, Instant now) const;
  [[nodiscard]] std::vector<Point> points(std::uint64_t queue_id, Counts counts, Instant now) const;
  // They end at the latest pass.
  [[nodiscard]] std::vector<Point> points_of_all(Instant now) const;
  [[nodiscard]] std::size_t sample_count() const;

 private:
  using Tick = std::uint32_t;  // Tenths of a second since the start.
  struct Sample {
    Tick time = 0;
    std::uint32_t added = 0;  // It wraps around, which differences survive.
    std::uint64_t depth = 0;
  };
  using Samples = std::vector<Sample>;
  struct Series {
    Samples samples;  // Of a run of equal ones, only the first and the last.
    Sample latest;
  };

  [[nodiscard]] Tick tick_of(Instant time) const;
  [[nodiscard]] Samples samples_of_new_queue(Sample latest) const;
  static void append(Samples& samples, Sample sample, std::size_t most);
  static Sample sample_at(const Samples& samples, Sample latest, Tick time);
  static Rates rates_between(Sample earlier, Sample later);
  static std::vector<Point> points_of(const Samples& samples, Sample latest, Tick now);

  const Instant start_;
  std::unordered_map<std::uint64_t, Series> queues_;
  Series all_;

  std::uint64_t passes_ = 0;  // That have ended.
  Sample pass_;               // The sums so far of the pass that is under way.
  bool pass_keeps_ = false;   // Whether it adds a sample.
  Tick kept_at_ = 0;
  std::size_t busy_ = 0;  // Queues that have changed within the hour.
  std::size_t busy_in_pass_ = 0;
};

}  // namespace baton::admin
