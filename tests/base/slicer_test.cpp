#include "base/slicer.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/base/stepped_loop.h"

namespace baton {
namespace {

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
