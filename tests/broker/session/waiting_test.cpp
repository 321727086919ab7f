#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>

#include "base/bytes.h"
#include "broker/session/intake.h"
#include "broker/session/wait_list.h"

namespace baton::test {
namespace {

using session::Intake;

// Its time moves only when a test says so, and it runs no task.
struct StoppedClock final : Scheduler {
  [[nodiscard]] Instant now() const override { return time; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void post(Task /*task*/) override {}
  [[nodiscard]] Handle after(Duration /*delay*/, Task /*task*/) override { return nullptr; }

  Instant time{};
};

TEST(SessionWaiting, CancelledTasksNeitherRunNorPileUp) {
  session::WaitList list;
  std::string ran;
  const Handle kept = list.add([&ran] { ran += "kept"; });
  for (int i = 0; i < 1000; ++i) list.add([&ran] { ran += "cancelled"; }).reset();

  EXPECT_LE(list.size(), 4);
  list.wake();
  list.wake();
  EXPECT_EQ(ran, "kept");
}

TEST(SessionWaiting, TasksThatWaitAgainTakeTurnsAtBeingFirst) {
  session::WaitList list;
  std::string ran;
  std::map<char, Handle> handles;
  const std::function<void(char)> wait = [&](char name) {
    handles[name] = list.add([&, name] {
      ran += name;
      wait(name);
    });
  };
  for (const char name : {'a', 'b', 'c'}) wait(name);

  for (int round = 0; round < 3; ++round) list.wake();
  EXPECT_EQ(ran, "bcacababc");
}

TEST(SessionWaiting, AClientThatIsAtWorkIsNotEvictedInPlaceOfALargeHolder) {
  StoppedClock clock;
  const MemoryBudget memory(16 * kMiB);
  Intake intake(clock, memory);
  std::string evicted;
  Intake::Account large(intake, [&evicted] { evicted = "large"; });
  Intake::Account small(intake, [&evicted] { evicted = "small"; });
  large.keep(5 * kMiB);
  large.wait(Intake::Need::kKept, kMiB, [] {});
  clock.time += Intake::kPatience;

  small.keep(256);
  intake.shed(session::Intake::Share::kUsual);
  EXPECT_EQ(evicted, "large");

  clock.time += Intake::kPatience;
  intake.shed(session::Intake::Share::kUsual);
  EXPECT_EQ(evicted, "small");
}

}  // namespace
}  // namespace baton::test
