#include "base/slicer.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace baton {
namespace {

// A loop whose clock moves only when a task says so.
struct SteppedLoop final : Scheduler {
  [[nodiscard]] Instant now() const override { return clock; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void post(Task task) override { posted.push_back(std::move(task)); }
  [[nodiscard]] Handle after(Duration /*delay*/, Task /*task*/) override { return nullptr; }

  void turn() {
    for (const Task& task : std::exchange(posted, {})) task();
  }

  Instant clock{};
  std::vector<Task> posted;
};

TEST(Slicer, RunsTasksInOrderAndOneSliceInEachTurn) {
  SteppedLoop loop;
  Slicer slicer(loop);
  std::vector<int> done;
  for (int i = 0; i < 3; ++i) {
    slicer.post([&, i] {
      done.push_back(i);
      loop.clock += Slicer::kSlice / 2;
    });
  }
  loop.turn();
  EXPECT_EQ(done, (std::vector{0, 1}));
  EXPECT_FALSE(slicer.has_time());
  loop.turn();
  EXPECT_EQ(done, (std::vector{0, 1, 2}));
  EXPECT_TRUE(loop.posted.empty());
}

TEST(Slicer, CountsTheCallersOwnWorkUntilTheNextTurn) {
  SteppedLoop loop;
  Slicer slicer(loop);
  EXPECT_TRUE(slicer.has_time());
  loop.clock += Slicer::kSlice;
  EXPECT_FALSE(slicer.has_time());
  loop.turn();
  EXPECT_TRUE(slicer.has_time());
}

}  // namespace
}  // namespace baton
