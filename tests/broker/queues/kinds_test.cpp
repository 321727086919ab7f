#include <gmock/gmock.h>

#include "tests/broker/rig/rig.h"

// Ring, non-destructive and exclusive queues, and the policies for consumers and for a full queue.
namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(QueueKinds, ARingKeepsTheNewestAndLeavesHeldMessagesAlone) {
  QueueRig rig;
  rig.create("q", {.ring_size = 2});
  rig.send("q", {"held"});
  Taker holder(rig, {.address = "q"});
  holder.take(1);
  rig.send("q", numbered(3000));
  Taker browser(rig, {.address = "q", .browse = true});
  EXPECT_THAT(browser.take(), ElementsAre("m2998", "m2999"));
  EXPECT_EQ(rig.status("q").depth, 3);
  holder.settle_all(Outcome::kReleased);
  EXPECT_THAT(rig.drain("q"), ElementsAre("m2998", "m2999"));
}

TEST(QueueKinds, EveryConsumerOfANonDestructiveQueueGetsEveryMessage) {
  QueueRig rig;
  rig.create("q", {.non_destructive = true});
  rig.send("q", {"a", "b"});
  Taker first(rig, {.address = "q"});
  Taker second(rig, {.address = "q"});
  EXPECT_THAT(first.take(), ElementsAre("a", "b"));
  first.settle(1, Outcome::kAccepted);
  first.settle(0, Outcome::kFailed);
  rig.send("q", {"c"});
  EXPECT_THAT(first.take(), ElementsAre("a", "c"));
  EXPECT_THAT(second.take(), ElementsAre("a", "b", "c"));
  second.settle_all(Outcome::kAccepted);
  EXPECT_EQ(rig.status("q").depth, 3);

  rig->administration().change_policy("q", {.non_destructive = false}, [] {});
  EXPECT_THAT(second.take(), ElementsAre("a", "b", "c"));
  second.settle_all(Outcome::kAccepted);
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(QueueKinds, AnExclusiveQueueWaitsForItsConsumerUntilThatLeaves) {
  QueueRig rig;
  rig.create("q", {.exclusive = true});
  rig.send("q", {"a", "b", "c"});
  Taker other(rig, {.address = "q"});
  {
    Taker owner(rig, {.address = "q"});
    owner.take(1);
    other.add_credit(10);
    rig.run_until_idle();
    EXPECT_THAT(other.payloads(), IsEmpty());
    owner.settle_all(Outcome::kReleased);
  }
  rig.run_until_idle();
  EXPECT_THAT(other.payloads(), ElementsAre("a", "b", "c"));
}

TEST(QueueKinds, ALowerPriorityGetsOnlyWhatTheHigherOnesCannotTake) {
  QueueRig rig;
  Taker low(rig, {.address = "q", .priority = -1});
  Taker high(rig, {.address = "q", .priority = 5});
  Taker picky(rig, {.address = "q", .selector = "x", .priority = 9});
  low.add_credit(10);
  high.add_credit(2);
  picky.add_credit(10);
  rig.send("q", {"a", "b", "c"});
  rig.send("q", {"x"});
  rig.run_until_idle();
  EXPECT_THAT(high.payloads(), ElementsAre("a", "b"));
  EXPECT_THAT(low.payloads(), ElementsAre("c"));
  EXPECT_THAT(picky.payloads(), ElementsAre("x"));
}

TEST(QueueKinds, MaxConsumersDoesNotCountBrowsers) {
  QueueRig rig;
  rig.create("q", {.max_consumers = 1});
  const Taker browser(rig, {.address = "q", .browse = true});
  const Taker first(rig, {.address = "q"});
  EXPECT_EQ(refusal_of([&] { const Taker second(rig, {.address = "q"}); }), Why::kTooManyConsumers);
}

TEST(QueueKinds, AFullQueueRefusesOrDropsItsOwnCopy) {
  QueueRig rig;
  rig.create("t::drops", {.max_messages = 1, .when_full = "drop"}, AddressKind::kTopic);
  rig.create("t::refuses", {.max_messages = 2, .when_full = "refuse"}, AddressKind::kTopic);
  rig.send("t", {"a", "b"});
  EXPECT_GT(rig->publishing().room("t", {}, 1), 0);
  EXPECT_EQ(refusal_of([&] { rig.send("t", {"c"}); }), Why::kLimit);
  EXPECT_EQ(rig.commit({.messages = {{.payload = Buffer(std::string("c")), .address = "t"}}}), Why::kLimit);
  EXPECT_TRUE(rig->backlogs().queues_full("t", {}));
  EXPECT_EQ(rig.status("drops").counters.dropped, 1);
  EXPECT_THAT(rig.drain("t::drops"), ElementsAre("a"));
  EXPECT_THAT(rig.drain("t::refuses"), ElementsAre("a", "b"));
}

TEST(QueueKinds, AnAddressesQueuesTakeTurnsAmongThoseWhoseSelectorFits) {
  QueueRig rig;
  for (const char* letter : {"a", "b"})
    rig->administration().create(std::string("x::") + letter, AddressKind::kQueue, {.selector = letter},
                                 [] {});
  rig.restart();
  rig.send("x", {"b1", "b2", "a1", "c1"});
  EXPECT_THAT(rig.drain("x::a"), ElementsAre("a1"));
  EXPECT_THAT(rig.drain("x::b"), ElementsAre("b1", "b2"));
  EXPECT_EQ(rig->administration().statistics().unrouted, 1);
}

TEST(QueueKinds, EachDelayIsLongerThanTheLastUpToTheMaximum) {
  QueueRig rig;
  rig.create("q", {.redelivery_delay = 1h, .redelivery_multiplier = 3, .max_redelivery_delay = 10h});
  for (const std::uint32_t failures : {0, 1, 2, 3})
    rig.send({.payload = Buffer(std::string("m")), .address = "q", .failed_deliveries = failures});
  Taker taker(rig, {.address = "q"});
  taker.take();
  const WallTime before = rig.loop.wall_time();
  taker.settle_all(Outcome::kFailed);
  rig.run_until_idle();
  std::vector<std::int64_t> hours;
  for (const Row& row : rig.rows(Table::kMessages, "s", "t"))
    hours.push_back((from_millis(static_cast<std::int64_t>(queues::due_place(row.key).due)) - before) / 1h);
  EXPECT_THAT(hours, ElementsAre(1, 3, 9, 10));
}

TEST(QueueKinds, Level1RefusesWhatAnOlderMemberWouldIgnore) {
  QueueRig rig({}, nullptr, false, FeatureLevel::k1);
  EXPECT_EQ(refusal_of([&] { rig.create("q", {.ring_size = 1}); }), Why::kUnsupported);
  EXPECT_EQ(refusal_of([&] { rig.create("q", {.dead_letter_queue = "DLQ.{queue}"}); }), Why::kUnsupported);
  EXPECT_EQ(refusal_of([&] { rig->administration().create("q", {}, {.selector = "a"}, [] {}); }),
            Why::kUnsupported);
  EXPECT_EQ(refusal_of([&] { rig->rules().set_policy("#", {.max_messages = 1}); }), Why::kUnsupported);
  EXPECT_EQ(refusal_of([&] { rig->rules().set_divert("d", {"a", "b"}); }), Why::kUnsupported);
}

}  // namespace
}  // namespace baton::test
