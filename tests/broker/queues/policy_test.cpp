#include <gtest/gtest.h>

#include <algorithm>

#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

TEST(QueuePolicy, PoisonGoesToTheDeadLetterQueueAndRetrySendsItBack) {
  QueueRig rig;
  rig.create("q", {.max_deliveries = 2});
  rig.send("q", {"poison", "invalid"});
  {
    Taker taker(rig, {.address = "q"});
    taker.take();
    taker.settle(1, Outcome::kRejected);
    taker.settle(0, Outcome::kFailed);
    EXPECT_EQ(taker.take(), Texts{"poison"});
    taker.settle(0, Outcome::kFailed);
    rig.wait_for([&] { return rig.status("q").counters.dead_lettered == 2; });
  }
  rig.restart();
  rig.send("DLQ", {"sent there"});
  Taker browser(rig, {.address = "DLQ", .browse = true});
  ASSERT_EQ(browser.take(2), (Texts{"invalid", "poison"}));
  EXPECT_EQ(browser.held[0].message->origin->cause, DeadCause::kRejected);
  EXPECT_EQ(browser.held[1].message->origin->cause, DeadCause::kMaxDeliveries);
  EXPECT_EQ(browser.held[1].message->origin->queue, "q");

  EXPECT_EQ(rig.count([&](auto done) { rig->administration().retry("DLQ", {}, done); }), 2);
  Taker taker(rig, {.address = "q"});
  EXPECT_EQ(taker.take(), (Texts{"invalid", "poison"}));
  EXPECT_EQ(taker.held[1].failed_deliveries, 0);
  EXPECT_EQ(rig.drain("DLQ"), Texts{"sent there"});
}

TEST(QueuePolicy, ARejectionHoldsThoughATakeoverComesBeforeTheMove) {
  QueueRig rig;
  rig.send("q", {"invalid", "fine"});
  {
    Taker taker(rig, {.address = "q"});
    taker.take(1);
    taker.settle(0, Outcome::kRejected);
  }
  rig.restart();
  rig.wait_for([&] { return rig.status("q").depth == 1; });
  EXPECT_EQ(rig.drain("q"), Texts{"fine"});
  rig.run_until_idle();
  EXPECT_EQ(rig.drain("DLQ"), Texts{"invalid"});
}

TEST(QueuePolicy, DeadLettersWaitForAStalledJournal) {
  QueueRig rig;
  rig.send("q", numbered(24, kMiB));
  Taker taker(rig, {.address = "q"});
  taker.take();
  rig.hold_commits();
  taker.settle_all(Outcome::kRejected);
  rig.run_until_idle();
  EXPECT_LT(rig.log().progress().uncommitted_bytes, 20 * kMiB);
  rig.log().go_alone();
  rig.wait_for([&] { return rig.status("q").depth == 0; });
}

TEST(QueuePolicy, NoOtherAddressCanTakeTheNameOfADeadLetterQueue) {
  QueueRig rig;
  rig.create("q", {.dead_letter_queue = "app.dead"});
  EXPECT_EQ(refusal_of([&] { rig.drain("mine::DLQ"); }), Why::kConflict);
  const queues::ConsumeRequest request{.address = "mine",
                                       .kind = AddressKind::kTopic,
                                       .subscription = queues::NamedSubscription{"app.dead", true}};
  EXPECT_EQ(refusal_of([&] { Taker(rig, request); }), Why::kConflict);
}

TEST(QueuePolicy, TheDeadLetterQueueKeepsWhatFailsThere) {
  QueueRig rig({.queues = {.policy = {.max_deliveries = 1}}});
  rig.send("DLQ", {"a"});
  Taker taker(rig, {.address = "DLQ"});
  taker.take();
  taker.settle_all(Outcome::kFailed);
  EXPECT_EQ(taker.take(), Texts{"a"});
}

TEST(QueuePolicy, AFailedMessageWaitsOutTheDelayAcrossARestart) {
  QueueRig rig;
  rig.create("q", {.redelivery_delay = 150ms});
  rig.send("q", {"a"});
  const WallTime failed_at = wall_now();
  {
    Taker taker(rig, {.address = "q"});
    taker.take();
    taker.settle_all(Outcome::kFailed);
    rig.wait_for([&] { return rig.status("q").scheduled == 1; });
  }
  rig.restart();
  Taker taker(rig, {.address = "q"});
  taker.add_credit(1);
  rig.wait_for([&] { return !taker.held.empty(); });
  EXPECT_GE(wall_now() - failed_at, 150ms);
  EXPECT_EQ(taker.held[0].failed_deliveries, 1);
}

TEST(QueuePolicy, ScheduledMessagesComeInTheOrderOfTheirTimesAndNotEarly) {
  QueueRig rig;
  rig.send({.payload = "next year", .address = "q", .due_at = wall_now() + 9000h});
  const WallTime now = wall_now();
  rig->publishing().publish({.payload = "soon", .address = "q", .due_at = now + 500ms}, {}, [] {});
  for (int i = 0; i < 5000; ++i)
    rig->publishing().publish(
        {.payload = "late", .address = "q", .due_at = std::max(now + 600ms, wall_now() + 300ms)}, {}, [] {});

  rig.restart();

  Taker taker(rig, {.address = "q"});
  taker.on_delivery = [](const queues::Delivery& delivery) {
    ASSERT_GE(wall_now(), *delivery.message->due_at);
  };
  taker.add_credit(10'000);
  rig.wait_for([&] { return taker.held.size() == 5001; });
  EXPECT_EQ(taker.held[0].message->payload, "soon");
  taker.settle_all(Outcome::kAccepted);
  EXPECT_EQ(rig.status("q").scheduled, 1);
  EXPECT_EQ(rig.rows(Table::kMessages).size(), 1);
}

TEST(QueuePolicy, ADueMessageGoesAheadOfTheBacklog) {
  QueueRig rig;
  rig.send("q", {"waiting"});
  rig.send({.payload = "due", .address = "q", .due_at = wall_now() + 300ms});
  rig.wait_for([&] { return rig.status("q").scheduled == 0; });
  rig.run_until_idle();
  EXPECT_EQ(rig.drain("q"), (Texts{"due", "waiting"}));
}

TEST(QueuePolicy, MessagesExpireWithoutAConsumerAndBehindOthers) {
  QueueRig rig;
  rig.send("q", {"stays"});
  rig.send({.payload = "second", .address = "q", .expires_at = wall_now() + 500ms});
  rig.send({.payload = "first", .address = "q", .expires_at = wall_now() + 50ms});
  rig.restart();
  rig.wait_for([&] { return rig.status("q").depth == 1; });
  rig.run_until_idle();
  Taker taker(rig, {.address = "ExpiryQueue"});
  ASSERT_EQ(taker.take().size(), 2);
  EXPECT_EQ(taker.held[0].message->origin->cause, DeadCause::kExpired);
  EXPECT_EQ(rig.drain("q"), Texts{"stays"});
}

TEST(QueuePolicy, AnExpiredMessageIsNeverDelivered) {
  QueueRig rig;
  rig.create("q", {.expiry_queue = ""});
  Taker taker(rig, {.address = "q"});
  taker.add_credit(5);
  rig.send({.payload = "stale", .address = "q", .expires_at = wall_now() - 1s});
  rig.send("q", {"fresh"});
  rig.wait_for([&] { return !taker.held.empty(); });
  EXPECT_EQ(taker.payloads(), Texts{"fresh"});
  EXPECT_EQ(rig.status("q").counters.expired, 1);
  EXPECT_FALSE(rig->find("ExpiryQueue"));
}

TEST(QueuePolicy, AChangedTimeToLiveCoversWhatIsQueuedAndKeepsOtherFields) {
  QueueRig rig;
  rig.create("q", {.max_messages = 7});
  rig.send("q", {"a"});
  rig->administration().change_policy("q", {.time_to_live = 1ms}, [] {});
  rig.wait_for([&] { return rig.status("q").depth == 0; });
  rig.restart();
  EXPECT_EQ(rig.status("q").policy.max_messages, 7);
  EXPECT_EQ(rig.status("q").policy.time_to_live, 1ms);
}

TEST(QueueLimits, AFullQueueHasNoRoomUntilAConsumerMakesSome) {
  QueueRig rig;
  rig.create("q", {.max_messages = 3, .max_bytes = 1000});
  EXPECT_EQ(rig->publishing().room("q", {}, 1), 3);
  EXPECT_EQ(rig->publishing().room("q", {}, 500), 2);
  rig.send("q", numbered(3));
  EXPECT_EQ(rig->publishing().room("q", {}, 1), 0);
  EXPECT_TRUE(rig.status("q").full);
  bool told = false;
  rig->publishing().when_room([&] { told = true; });
  rig.drain("q");
  rig.wait_for([&] { return told; });
  EXPECT_EQ(rig->publishing().room("q", {}, 1), 3);
}

TEST(QueueLimits, CreatingIsBoundedAndCanBeTurnedOff) {
  QueueRig rig({.limits = {.max_message_size = 10, .max_queues = 2}});
  rig.send("a", {"1"});
  rig.create("b");
  EXPECT_EQ(refusal_of([&] { rig.send("c", {"1"}); }), Why::kLimit);
  EXPECT_EQ(refusal_of([&] { rig.send("a", numbered(1, 11)); }), Why::kLimit);
  EXPECT_EQ(refusal_of([&] { rig.create("a"); }), Why::kConflict);
  EXPECT_EQ(refusal_of([&] { rig.create("line\nbreak"); }), Why::kInvalid);
  EXPECT_EQ(refusal_of([&] { rig.create(std::string(2000, 'x')); }), Why::kInvalid);
  EXPECT_EQ(refusal_of([&] { rig.create("a.*"); }), Why::kUnsupported);

  rig.settings = {.queues = {.auto_create = false}};
  rig.restart();
  rig.send("b", {"1"});
  EXPECT_EQ(refusal_of([&] { rig.send("c", {"1"}); }), Why::kNotFound);
  EXPECT_EQ(refusal_of([&] { Taker(rig, {.address = "c", .kind = AddressKind::kTopic}); }), Why::kNotFound);
}

TEST(QueueAdmin, PurgeLeavesWhatIsInFlight) {
  QueueRig rig;
  rig.send("q", numbered(5));
  rig.send({.payload = "later", .address = "q", .due_at = wall_now() + 1h});
  Taker taker(rig, {.address = "q", .selector = "m2"});
  taker.take();
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().purge("q", {}, done); }), 5);
  EXPECT_EQ(rig.status("q").bytes, 2);
  taker.settle_all(Outcome::kReleased);
  rig.send("q", {"new"});
  EXPECT_EQ(rig.drain("q"), (Texts{"m2", "new"}));
  EXPECT_TRUE(rig.rows(Table::kMessages).empty());
}

TEST(QueueAdmin, MovePurgeAndBrowseFollowTheSelection) {
  QueueRig rig;
  rig.send("q", {"a1", "b1", "a2", "a3", "c"});
  EXPECT_EQ(refusal_of([&] { rig->administration().move("q", "typo", {}, nullptr); }), Why::kNotFound);
  EXPECT_EQ(refusal_of([&] { rig->administration().purge("q", {"("}, nullptr); }), Why::kInvalid);
  rig.create("other");
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().move("q", "other", {"a", 2}, done); }), 2);
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().purge("q", {"b"}, done); }), 1);
  EXPECT_EQ(rig.count([&](auto done) {
    rig->administration().browse("q", {}, [done](const auto& found) { done(found.size()); });
  }),
            2);
  rig.restart();
  EXPECT_EQ(rig.drain("other"), (Texts{"a1", "a2"}));
  EXPECT_EQ(rig.drain("q"), (Texts{"a3", "c"}));
}

TEST(QueueAdmin, APausedQueueStaysPausedAndTakesMessages) {
  QueueRig rig;
  rig.create("q");
  rig->administration().set_paused("q", true, [] {});
  rig.restart();
  rig.send("q", {"a"});
  Taker taker(rig, {.address = "q"});
  EXPECT_TRUE(taker.take().empty());
  taker.add_credit(1);
  rig->administration().set_paused("q", false, [] {});
  rig.wait_for([&] { return taker.held.size() == 1; });
}

TEST(QueueAdmin, ADeletedQueueLeavesNothingAndItsSuccessorHasOtherKeys) {
  QueueRig rig;
  rig.send({.payload = "a", .address = "q", .duplicate_id = "1"});
  const std::string old_key = rig.rows(Table::kMessages).at(0).key;
  Taker taker(rig, {.address = "q"});
  taker.take();
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().remove("q", done); }), 1);
  EXPECT_TRUE(taker.queue_deleted);
  EXPECT_TRUE(rig.rows(Table::kMessages).empty());
  EXPECT_EQ(rig.rows(Table::kState).size(), 1);

  rig.send({.payload = "b", .address = "q", .duplicate_id = "1"});
  taker.settle_all(Outcome::kAccepted);
  EXPECT_NE(rig.rows(Table::kMessages).at(0).key, old_key);
  EXPECT_EQ(rig.drain("q"), Texts{"b"});
}

}  // namespace
}  // namespace baton::test
