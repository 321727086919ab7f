#include "broker/admin/queue_history.h"

#include <gtest/gtest.h>

#include <functional>

namespace baton::admin {
namespace {

constexpr Instant kWentLive{};
using CountsAt = std::function<QueueHistory::Counts(std::uint64_t second)>;

// Every queue has the same counts.
QueueHistory history_until(std::uint64_t end, const CountsAt& counts, std::uint64_t queues = 1,
                           std::uint64_t step = 1) {
  QueueHistory history(kWentLive);
  for (std::uint64_t second = 0; second <= end; second += step) {
    history.begin_pass(kWentLive + 1s * second);
    for (std::uint64_t id = 1; id <= queues; ++id) history.record(id, counts(second));
    history.end_pass();
  }
  return history;
}

TEST(QueueHistory, KeepsAnHourAndSurvivesTheWrapOfItsCounters) {
  const CountsAt counts = [](std::uint64_t second) {
    return QueueHistory::Counts{3 * second, 1'000'000 * second};
  };
  const QueueHistory history = history_until(7200, counts);
  const auto points = history.points(1, counts(7200), kWentLive + 2h);
  EXPECT_EQ(points.front().age, 1h);
  EXPECT_EQ(points.size(), 361);
  for (std::size_t i = 1; i < points.size(); ++i) EXPECT_DOUBLE_EQ(points[i].rates.in, 1e6) << i;
  EXPECT_NEAR(history.rates(1, counts(7200), kWentLive + 2h).growth(), 3, 1e-6);
}

TEST(QueueHistory, AnIdleQueueCostsTwoSamplesAndItsFirstGrowthShowsInFull) {
  const QueueHistory history =
      history_until(3000, [](std::uint64_t) { return QueueHistory::Counts{500, 0}; });
  EXPECT_EQ(history.sample_count(), 2);
  EXPECT_EQ(history.rates(1, {500, 0}, kWentLive + 3000s).growth(), 0);
  EXPECT_DOUBLE_EQ(history.rates(1, {560, 60}, kWentLive + 3001s).growth(), 1);
}

TEST(QueueHistory, AQueueThatIsNewHasGrownFromNothing) {
  const QueueHistory history = history_until(100, [](std::uint64_t) { return QueueHistory::Counts{}; });
  EXPECT_DOUBLE_EQ(history.rates(2, {40, 40}, kWentLive + 101s).growth(), 40);
}

TEST(QueueHistory, ManyBusyQueuesShareTheLimitAndEachStillCoversItsTime) {
  constexpr std::uint64_t kQueues = 20'000;
  const CountsAt counts = [](std::uint64_t second) { return QueueHistory::Counts{second, 2 * second}; };
  const QueueHistory history = history_until(400, counts, kQueues, 10);
  EXPECT_LE(history.sample_count(), QueueHistory::kMaxSamples);
  EXPECT_EQ(history.points(7, counts(400), kWentLive + 400s).front().age, 400s);
  EXPECT_DOUBLE_EQ(history.rates(7, counts(400), kWentLive + 400s).out, 1);
  const auto all = history.points_of_all(kWentLive + 400s);
  EXPECT_EQ(all.back().depth, 400 * kQueues);
  EXPECT_DOUBLE_EQ(all.back().rates.in, 2 * kQueues);
}

TEST(QueueHistory, ForgetsADeletedQueue) {
  QueueHistory history = history_until(30, [](std::uint64_t) { return QueueHistory::Counts{}; });
  history.begin_pass(kWentLive + 40s);
  history.end_pass();
  EXPECT_EQ(history.sample_count(), 0);
}

}  // namespace
}  // namespace baton::admin
