#include <gmock/gmock.h>

#include "tests/broker/rig/rig.h"

// What the queues write, and what waits, as the room on the disk runs out.
namespace baton::test {
namespace {

using testing::ElementsAre;

constexpr auto kSignedMiB = static_cast<std::int64_t>(kMiB);
// Most of the reserve is in use, so that only settlements may be written.
constexpr std::int64_t kNoRoomForMoves = -80 * kSignedMiB;

Message expiring_at_once(QueueRig& rig, const std::string& payload) {
  Message message{.address = "q"};
  message.payload = payload;
  message.expires_at = rig.loop.wall_time() - 1s;
  return message;
}

std::uint64_t depth_or_none(QueueRig& rig, const std::string& name) {
  const auto status = rig->find(name);
  return status ? status->depth : 0;
}

TEST(DiskBudget, TheLimitHoldsProducersBackAndNotConsumers) {
  QueueRig rig;
  rig.send("q", {"a"});
  rig.store().spare_bytes = 200 * kSignedMiB;
  EXPECT_EQ(rig->publishing().disk_credit(1, "q", {}, 1), 0);
  EXPECT_TRUE(rig->administration().statistics().disk_full);
  rig.send("q", {"had credit"});
  rig.store().spare_bytes = 64 * kSignedMiB;
  EXPECT_EQ(refusal_of([&] { rig.send("q", {"too late"}); }), Why::kLimit);
  rig.store().spare_bytes = kNoRoomForMoves;
  EXPECT_THAT(rig.drain("q"), ElementsAre("a", "had credit"));
  rig.store().spare_bytes = 1024 * kSignedMiB;
  EXPECT_GT(rig->publishing().disk_credit(1, "q", {}, 1), 0);
}

TEST(DiskBudget, TheCreditOfAllProducersFitsAboveTheLimit) {
  QueueRig rig;
  rig.store().spare_bytes = (256 + 400) * kSignedMiB;
  EXPECT_EQ(rig->publishing().disk_credit(1, "q", {}, kMiB), 100);
  for (std::uint64_t producer = 2; producer < 10; ++producer)
    std::ignore = rig->publishing().disk_credit(producer, "q", {}, kMiB);
  EXPECT_EQ(rig->publishing().disk_credit(10, "q", {}, kMiB), 10);
  rig->backlogs().set_backlog("to-hub", {.addresses = {"q"}});
  EXPECT_EQ(rig->publishing().disk_credit(10, "q", {}, kMiB), 10) << "the backlog shares a large body";
  EXPECT_EQ(rig->publishing().disk_credit(10, "q", {}, 16 * kKiB), 313);
  EXPECT_EQ(rig->publishing().disk_credit(10, "q", {}, kGiB), 1);
}

TEST(DiskBudget, ATransactionOrAGatewaysBatchMustFitAsAWhole) {
  QueueRig rig;
  rig.create("q");
  rig.store().spare_bytes = 69 * kSignedMiB;
  Message message{.address = "q"};
  message.payload = std::string(kMiB, 'x');
  queues::Transaction transaction{.messages = {message, message, message}};
  EXPECT_FALSE(rig->backlogs().disk_takes(transaction.messages, 0));
  EXPECT_EQ(rig.commit(transaction), Why::kLimit);
  EXPECT_EQ(rig.status("q").depth, 0);
  transaction.messages.pop_back();
  EXPECT_FALSE(rig->backlogs().disk_takes(transaction.messages, kMiB));
  EXPECT_TRUE(rig->backlogs().disk_takes(transaction.messages, 0));
  EXPECT_EQ(rig.commit(transaction), std::nullopt);
}

TEST(DiskBudget, TheBackupsRoomCountsUntilTheMemberGoesOnAlone) {
  QueueRig rig;
  rig.log().set_backup_room(DiskRoom{.spare_bytes = 10 * kSignedMiB, .min_free_bytes = 32 * kMiB});
  EXPECT_EQ(rig->publishing().disk_credit(1, "q", {}, 1), 0);
  EXPECT_EQ(refusal_of([&] { rig.send("q", {"a"}); }), Why::kLimit);
  rig.log().go_alone();
  rig.send("q", {"a"});
}

TEST(DiskBudget, AConsumerPassesDeadMessagesThatCannotBeMovedAndTheyAreMovedLater) {
  QueueRig rig;
  rig.create("q", {.dead_letter_queue = "dead", .expiry_queue = "expired"});
  rig.send("q", {"rejected", "a"});
  rig->publishing().publish(expiring_at_once(rig, "old"), {}, [] {});
  rig->publishing().publish({.address = "q"}, {}, [] {});
  rig.store().spare_bytes = kNoRoomForMoves;
  rig.run_until_idle();
  {
    Taker taker(rig, {.address = "q"});
    ASSERT_THAT(taker.take(1), ElementsAre("rejected"));
    taker.settle_all(Outcome::kRejected);
  }
  EXPECT_THAT(rig.drain("q"), ElementsAre("a", ""));
  rig.restart();
  EXPECT_THAT(rig.drain("q"), testing::IsEmpty());
  EXPECT_EQ(rig.status("q").depth, 2);

  rig.store().spare_bytes = 0;
  rig.wait_for([&] { return rig.status("q").depth == 0; });
  rig.run_until_idle();
  EXPECT_THAT(rig.drain("dead"), ElementsAre("rejected"));
  EXPECT_THAT(rig.drain("expired"), ElementsAre("old"));
}

TEST(DiskBudget, DroppingOrPurgingADeadMessageNeedsNoRoom) {
  QueueRig rig;
  rig.create("q", {.expiry_queue = "expired"});
  rig->publishing().publish(expiring_at_once(rig, "purged"), {}, [] {});
  rig->publishing().publish(expiring_at_once(rig, "dropped"), {}, [] {});
  rig.store().spare_bytes = kNoRoomForMoves;
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().purge("q", {.selector = "purged"}, done); }), 1);
  rig->administration().change_policy("q", {.expiry_queue = ""}, [] {});
  rig.wait_for([&] { return rig.status("q").depth == 0; });
  EXPECT_EQ(depth_or_none(rig, "expired"), 0);
}

TEST(DiskBudget, AMoveWaitsForRoom) {
  QueueRig rig;
  rig.create("to");
  rig.send("q", {"a", "b"});
  rig.store().spare_bytes = kNoRoomForMoves;
  std::optional<std::uint64_t> moved;
  rig->administration().move("q", "to", {}, [&](std::uint64_t count) { moved = count; });
  rig.run_until_idle();
  EXPECT_EQ(rig.status("to").depth, 0);
  rig.store().spare_bytes = 0;
  rig.wait_for([&] { return moved.has_value(); });
  EXPECT_THAT(rig.drain("to"), ElementsAre("a", "b"));
}

TEST(DiskBudget, ARedeliveryWaitsForRoomAndGetsItBeforeOtherMoves) {
  QueueRig rig;
  rig.create("q", {.redelivery_delay = 1ms, .expiry_queue = "expired"});
  rig.send("q", {"failed"});
  rig->publishing().publish(expiring_at_once(rig, "old"), {}, [] {});
  rig.store().spare_bytes = kNoRoomForMoves;
  Taker taker(rig, {.address = "q"});
  ASSERT_THAT(taker.take(1), ElementsAre("failed"));
  taker.settle_all(Outcome::kFailed);
  rig.run_until_idle();
  EXPECT_EQ(rig.status("q").in_flight, 1);

  rig.store().spare_bytes = -30 * kSignedMiB;
  taker.add_credit(1);
  rig.wait_for([&] { return !taker.held.empty(); });
  EXPECT_THAT(taker.payloads(), ElementsAre("failed"));
  EXPECT_EQ(depth_or_none(rig, "expired"), 0);
}

TEST(DiskBudget, ADueScheduleWaitsForRoom) {
  QueueRig rig;
  Message message{.address = "q"};
  // A message that is due by the time it is published is never scheduled.
  std::size_t sent = 0;
  for (Duration delay = 20ms; sent == 0 || rig.status("q").scheduled == 0; delay *= 2, ++sent) {
    message.due_at = rig.loop.wall_time() + delay;
    rig->publishing().publish(message, {}, [] {});
  }
  rig.store().spare_bytes = kNoRoomForMoves;
  rig.wait_for([&] { return rig.store().reads > 0 && rig.loop.wall_time() > *message.due_at + 20ms; });
  rig.run_until_idle();
  EXPECT_EQ(rig.status("q").scheduled, 1);
  rig.store().spare_bytes = 0;
  rig.wait_for([&] { return rig.status("q").scheduled == 0; });
  rig.run_until_idle();
  EXPECT_EQ(rig.drain("q").size(), sent);
}

}  // namespace
}  // namespace baton::test
