#include <csignal>
#include <thread>

#include "tests/net/fixture.h"

namespace baton::net {
namespace {

using EventLoopTest = NetTest;

TEST_F(EventLoopTest, RunsPostedTasksInOrderAndNeverInsideThePost) {
  std::vector<int> order;
  loop.post([&] {
    loop.post([&] { order.push_back(3); });
    order.push_back(1);
  });
  loop.post([&] { order.push_back(2); });
  EXPECT_TRUE(order.empty());
  await([&] { return order.size() == 3; });
  EXPECT_THAT(order, testing::ElementsAre(1, 2, 3));
}

TEST_F(EventLoopTest, ATimerDroppedAfterItWasDueDoesNotRun) {
  bool ran = false;
  Handle second;
  Handle first = loop.after(0ms, [&] { first = second = nullptr; });
  second = loop.after(0ms, [&] { ran = true; });
  await([&] { return !first; });
  idle();
  EXPECT_FALSE(ran);
}

TEST_F(EventLoopTest, ATimerMayReplaceItself) {
  int runs = 0;
  Handle timer;
  const Task again = [&] {
    if (++runs < 3) timer = loop.after(1ms, again);
  };
  timer = loop.after(1ms, again);
  const Handle never = loop.after(Duration::max(), [&] { runs = 100; });
  await([&] { return runs >= 3; });
  EXPECT_EQ(runs, 3);
}

TEST_F(EventLoopTest, RunsUntilAnotherThreadStopsItAndThenAgain) {
  int runs = 0;
  for (int round = 0; round < 2; ++round) {
    const std::jthread other([&] {
      loop.post([&] {
        ++runs;
        loop.stop();
      });
    });
    loop.run();
  }
  EXPECT_EQ(runs, 2);
}

TEST_F(EventLoopTest, ReportsEachSignal) {
  std::vector<int> seen;
  const Handle watch = loop.on_signals({SIGUSR1, SIGUSR2}, [&](int signal) { seen.push_back(signal); });
  for (const int signal : {SIGUSR2, SIGUSR1}) {
    ASSERT_EQ(std::raise(signal), 0);
    await([&] { return !seen.empty() && seen.back() == signal; });
  }
  EXPECT_THAT(seen, testing::ElementsAre(SIGUSR2, SIGUSR1));
}

}  // namespace
}  // namespace baton::net
