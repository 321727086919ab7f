// Messages that come back from consumers, and stored ones that cannot be read.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "broker/queues/stored.h"
#include "broker/queues/unreadable.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

void lose_connection(QueueRig& rig, Taker& taker) {
  std::vector<queues::Receipt> receipts;
  receipts.reserve(taker.held.size());
  for (const queues::Delivery& delivery : taker.held) receipts.push_back(delivery.receipt);
  rig->consuming().settle_lost(receipts, true);
  taker.feed.reset();
}

// Runs consumers that crash on `poison`, with the acknowledgements of their last burst unsent, until only the
// dead-letter queue has messages. Returns the number of crashes.
int crash_loop(QueueRig& rig, const std::string& poison) {
  int crashes = 0;
  while (rig.status("q").depth > 0) {
    Taker taker(rig, {.address = "q"});
    taker.add_credit(1000);
    for (rig.run_until_idle(); !taker.held.empty(); rig.run_until_idle()) {
      if (std::ranges::count(taker.payloads(), poison) > 0) {
        lose_connection(rig, taker);
        ++crashes;
        break;
      }
      taker.settle_all(Outcome::kAccepted);
    }
  }
  return crashes;
}

TEST(CrashLoops, OnlyTheCulpritIsDeadLettered) {
  for (const auto& [poison, crashes] : {std::pair{"m0", 10}, std::pair{"m4", 11}}) {
    QueueRig rig;
    rig.send("q", numbered(20));
    EXPECT_EQ(crash_loop(rig, poison), crashes);
    EXPECT_EQ(rig.drain("DLQ"), Texts{poison});
    EXPECT_EQ(rig.status("q").counters.acknowledged, 19);
  }
}

TEST(CrashLoops, AConsumerThatSettlesInBatchesGetsMoreAfterASuspect) {
  QueueRig rig;
  rig.send("q", numbered(3));
  for (int crash = 0; crash < 2; ++crash) {
    Taker taker(rig, {.address = "q"});
    taker.take();
    lose_connection(rig, taker);
  }
  Taker patient(rig, {.address = "q"});
  ASSERT_EQ(patient.take(), numbered(3));
  EXPECT_EQ(patient.held[0].failed_deliveries, 2);
  EXPECT_EQ(patient.held[1].failed_deliveries, 1);
}

void send_to_group(QueueRig& rig, const std::string& group, int count) {
  for (int i = 0; i < count; ++i)
    rig->publishing().publish({.payload = group, .address = "q", .group = group}, {}, [] {});
  rig.run_until_idle();
}

TEST(Revisits, AStuckGroupIsNotSearchedAgainWhenAnotherGroupsConsumerLeaves) {
  QueueRig rig({.queues = {.cache_size = 256 * kKiB}});
  send_to_group(rig, "leaving", 2);
  send_to_group(rig, "stuck", 5000);
  Taker leaver(rig, {.address = "q"});
  Taker stuck(rig, {.address = "q"});
  Taker healthy(rig, {.address = "q"});
  ASSERT_EQ(leaver.take(1), Texts{"leaving"});
  ASSERT_EQ(stuck.take(1), Texts{"stuck"});
  ASSERT_TRUE(healthy.take().empty());
  send_to_group(rig, "leaving", 2);
  ASSERT_TRUE(healthy.take().empty());
  ASSERT_EQ(leaver.take(2).size(), 2);
  leaver.settle_all(Outcome::kAccepted);

  const std::uint64_t rows = rig.store().rows_read;
  leaver.feed.reset();
  EXPECT_EQ(healthy.take(), Texts{"leaving"});
  EXPECT_LT(rig.store().rows_read - rows, 100);
}

TEST(Revisits, ASelectiveOwnersGroupIsOfferedWholeWhenItLeaves) {
  QueueRig rig;
  for (const char* payload : {"a1", "b", "a2"}) rig.send({.payload = payload, .address = "q", .group = "g"});
  Taker owner(rig, {.address = "q", .selector = "a"});
  Taker other(rig, {.address = "q"});
  ASSERT_EQ(owner.take(1), Texts{"a1"});
  ASSERT_TRUE(other.take().empty());
  ASSERT_EQ(owner.take(), Texts{"a2"});
  owner.feed.reset();
  EXPECT_EQ(other.take(), Texts{"b"});
}

TEST(Revisits, ASelectiveConsumerFindsAllOfManyScatteredReturnsInOrder) {
  QueueRig rig;
  constexpr int kWanted = 5000;
  for (int i = 0; i < kWanted * 20; ++i)
    rig->publishing().publish({.payload = i % 20 == 19 ? "a" + std::to_string(i) : "b", .address = "q"}, {},
                              [] {});
  rig.run_until_idle();
  Taker first(rig, {.address = "q", .selector = "a"});
  Taker second(rig, {.address = "q", .selector = "a"});
  const Texts wanted = first.take();
  ASSERT_EQ(wanted.size(), kWanted);
  ASSERT_TRUE(second.take().empty());
  first.settle_all(Outcome::kReleased);
  first.feed.reset();
  EXPECT_EQ(second.take(), wanted);
}

TEST(DeadLetters, ManyOfOneQueueAreLoggedOnce) {
  QueueRig rig;
  rig.send("orders", numbered(100));
  Taker taker(rig, {.address = "orders"});
  taker.take();
  testing::internal::CaptureStderr();
  taker.settle_all(Outcome::kRejected);
  rig.wait_for([&] { return rig.status("orders").counters.dead_lettered == 100; });

  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, testing::HasSubstr("Dead-lettered a message of 'orders', which a consumer rejected"));
  EXPECT_EQ(std::ranges::count(log, '\n'), 1);
}

// Overwrites the first row whose key starts with `prefix`, as a fault in a program would.
void garble_row(QueueRig& rig, const std::string& prefix) {
  Changes changes;
  changes.insert(rig.rows(Table::kMessages, prefix).at(0).key, "\x09garbled");
  rig.count([&](auto done) { rig->backlogs().write(changes, [done] { done(0); }); });
}

queues::UnreadableCount count_unreadable(QueueRig& rig) {
  queues::UnreadableCount count;
  for (const Row& row : rig.rows(Table::kMessages)) count.add_row(row.value);
  return count;
}

void expect_set_aside(QueueRig& rig, const std::string& queue, std::uint64_t count = 1) {
  const std::string name(kUnreadableQueue);
  rig.wait_for(
      [&] { return rig->administration().statistics().unreadable == count && rig.status(queue).depth == 0; });
  EXPECT_EQ(rig.status(queue).bytes, 0);
  rig.run_until_idle();
  rig.restart();
  EXPECT_EQ(count_unreadable(rig).set_aside, count);
  EXPECT_THAT(rig.drain(name),
              testing::AllOf(testing::SizeIs(count), testing::Each(testing::EndsWith("\x09garbled")),
                             testing::Contains(testing::HasSubstr(queue))));
}

TEST(UnreadableMessages, AWaitingOneIsSetAside) {
  QueueRig rig;
  rig.send("orders", {"a", "b"});
  garble_row(rig, "m");
  EXPECT_EQ(rig.drain("orders"), Texts{"b"});
  expect_set_aside(rig, "orders");
}

TEST(UnreadableMessages, ASharedBodyIsSetAsideForEachSubscription) {
  QueueRig rig;
  for (const char* name : {"t::one", "t::two"}) rig.create(name, {}, AddressKind::kTopic);
  rig.send("t", {"a"});
  garble_row(rig, "b");
  EXPECT_EQ(count_unreadable(rig).waiting, 1);
  EXPECT_TRUE(rig.drain("t::one").empty());
  EXPECT_TRUE(rig.drain("t::two").empty());
  expect_set_aside(rig, "two", 2);
}

TEST(UnreadableMessages, OneOnItsWayToTheDeadLetterQueueIsSetAside) {
  QueueRig rig;
  rig.send("orders", {"a"});
  {
    Taker taker(rig, {.address = "orders"});
    taker.take();
    garble_row(rig, "m");
    taker.settle_all(Outcome::kRejected);
  }
  expect_set_aside(rig, "orders");
}

TEST(UnreadableMessages, OneInAGatewaysBacklogIsSetAsideAndNotSent) {
  QueueRig rig;
  rig->backlogs().set_backlog("east", {.addresses = {"news"}});
  rig.send("news", {"a", "b"}, AddressKind::kTopic);
  garble_row(rig, "m");
  Taker gateway(rig);
  gateway.feed = rig->backlogs().consume_backlog("east", gateway);

  EXPECT_EQ(gateway.take(), Texts{"b"});
  rig.run_until_idle();
  EXPECT_THAT(rig.drain(std::string(kUnreadableQueue)),
              testing::ElementsAre(testing::EndsWith("\x09garbled")));
}

TEST(UnreadableMessages, AScheduledOneIsSetAside) {
  QueueRig rig;
  const queues::DuePlace place{static_cast<std::uint64_t>(to_millis(rig.loop.wall_time() + 50ms)), 0};
  rig->publishing().publish(
      {.payload = "a", .address = "orders", .due_at = from_millis(static_cast<std::int64_t>(place.due))}, {},
      [] {});
  // In the same entry, so that the message cannot come due first. The queue has the ID 1, and its schedule 2.
  Changes changes;
  changes.insert(queues::scheduled_key(2, place), "\x09garbled");
  rig->backlogs().write(changes, nullptr);
  expect_set_aside(rig, "orders");
}

}  // namespace
}  // namespace baton::test
