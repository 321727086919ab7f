#include "base/stall_watch.h"

#include <gtest/gtest.h>

#include "tests/base/stepped_loop.h"

namespace baton {
namespace {

TEST(StallWatch, ShowsTheLongestStallForOneWindowAtLeastAndTwoAtMost) {
  SteppedLoop loop;
  StallWatch watch(loop);
  const auto run_for = [&](Duration time, Duration stall) {
    for (const Instant end = loop.clock + time; loop.clock < end; loop.turn())
      loop.clock += StallWatch::kTick + stall;
  };
  run_for(1ms, 300ms);
  run_for(StallWatch::kWindow, 2ms);
  EXPECT_EQ(watch.longest(), 300ms);
  run_for(StallWatch::kWindow, 2ms);
  EXPECT_EQ(watch.longest(), 2ms);
}

}  // namespace
}  // namespace baton
