#include "replication/clock_offset.h"

#include <gtest/gtest.h>

namespace baton {
namespace {

// The two ends of a link, whose readings travel as frames.
struct TwoClocks {
  void exchange(Duration there_delay, Duration back_delay) {
    const auto sent = carried(here.reading(now));
    now += there_delay;
    there.learn(sent, now + offset);
    const auto answer = carried(there.reading(now + offset));
    now += back_delay;
    here.learn(answer, now);
  }

  static message::ClockReading carried(const message::ClockReading& reading) {
    return std::get<message::Ack>(message::decode(message::encode(message::Ack{.clock = reading})).value())
        .clock.value();
  }

  Duration offset{};
  WallTime now = from_millis(1'800'000'000'000);
  ClockOffset here;
  ClockOffset there;
};

TEST(ClockOffset, ADelayInEitherDirectionIsNotTakenForAnOffset) {
  TwoClocks clocks;
  EXPECT_FALSE(clocks.here.estimate());
  for (const auto& [there, back] : {std::pair{30s, 0s}, std::pair{0s, 30s}, std::pair{30s, 30s}}) {
    clocks.exchange(there, back);
    EXPECT_EQ(clocks.here.estimate(), 0ms);
    EXPECT_EQ(clocks.there.estimate().value_or(0ms), 0ms);
  }
}

TEST(ClockOffset, FollowsAClockThatIsSetAndKeepsItsEstimateThroughADelay) {
  TwoClocks clocks;
  for (const Duration offset : {Duration{1h}, Duration{-5s}, Duration{}}) {
    clocks.offset = offset;
    clocks.exchange(1ms, 1ms);
    clocks.exchange(1ms, 1ms);
    clocks.exchange(20s, 20s);
    EXPECT_LE(std::chrono::abs(*clocks.here.estimate() - offset), 3ms);
    EXPECT_LE(std::chrono::abs(*clocks.there.estimate() + offset), 3ms);
  }
}

}  // namespace
}  // namespace baton
