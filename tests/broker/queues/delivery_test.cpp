#include <gtest/gtest.h>

#include "broker/queues/stored.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

TEST(QueueSafety, NothingReachesAClientBeforeItIsCommitted) {
  QueueRig rig;
  Taker taker(rig, {.address = "q"});
  taker.add_credit(10);
  rig.hold_commits();
  int accepted = 0;
  for (int copy = 0; copy < 2; ++copy) {
    rig->publishing().publish({.payload = "a", .address = "q", .duplicate_id = "1"}, {}, [&] { ++accepted; });
    rig.run_until_idle();
  }
  EXPECT_EQ(accepted, 0);
  EXPECT_TRUE(taker.take().empty());

  rig.log().go_alone();
  rig.wait_for([&] { return accepted == 2; });
  EXPECT_EQ(taker.take(), Texts{"a"});
}

TEST(QueueSafety, APauseHoldsBackCommittedMessagesToo) {
  QueueRig rig;
  rig.send("q", {"a"});
  rig.log().pause();
  Taker taker(rig, {.address = "q"});
  taker.add_credit(1);
  bool accepted = false;
  rig->publishing().publish({.payload = "unrouted", .address = "t", .kind = AddressKind::kTopic}, {},
                            [&] { accepted = true; });
  rig.run_until_idle();
  EXPECT_TRUE(taker.held.empty());
  EXPECT_FALSE(accepted);

  rig.log().resume();
  rig.wait_for([&] { return accepted && taker.held.size() == 1; });
}

TEST(QueueSafety, WithoutARequiredBackupConsumersGoOnAndProducersWait) {
  QueueRig rig({}, nullptr, true);
  Taker taker(rig, {.address = "q"});
  taker.add_credit(1);
  bool accepted = false;
  rig->publishing().publish({.payload = "a", .address = "q"}, {}, [&] { accepted = true; });
  rig.wait_for([&] { return taker.held.size() == 1; });
  rig.run_until_idle();
  EXPECT_FALSE(accepted);

  rig.log().set_ceiling(rig.log().progress().appended + 100, 1);
  rig.wait_for([&] { return accepted; });
}

TEST(QueueSafety, QuiescingAppendsWhatWasTakenAndNothingLater) {
  QueueRig rig;
  Texts accepted;
  rig->publishing().publish({.payload = "early", .address = "q"}, {},
                            [&] { accepted.emplace_back("early"); });
  rig->quiesce();
  rig->publishing().publish({.payload = "late", .address = "q"}, {}, [&] { accepted.emplace_back("late"); });
  rig.run_until_idle();
  EXPECT_EQ(accepted, Texts{"early"});
  EXPECT_EQ(rig.store().entries, 1);
  rig.restart();
  EXPECT_EQ(rig.drain("q"), Texts{"early"});
}

TEST(QueueSafety, AMissingRowCostsOnlyThatMessage) {
  QueueRig rig;
  rig.send("q", {"a", "b", "c"});
  Changes damage;
  damage.remove(rig.rows(Table::kMessages).at(1).key);
  rig.log().append(damage);
  rig.restart();
  EXPECT_EQ(rig.drain("q"), (Texts{"a", "c"}));
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(QueueSafety, ANewerFormatIsRefused) {
  QueueRig rig;
  Changes newer;
  newer.put(queues::state_key(queues::StateRow::kHeader), HeaderRow{FeatureLevel{99}}.encode());
  rig.log().append(newer);
  try {
    rig.restart();
    ADD_FAILURE() << "it started";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("feature level 99"), std::string::npos);
  }
}

TEST(QueueDelivery, OnePassIsOneEntryAndFreshMessagesAreNotRead) {
  QueueRig rig;
  Taker taker(rig, {.address = "q"});
  rig.send("q", {"first"});
  const WatchedStore& store = rig.store();
  const auto [entries, changes] = std::pair(store.entries, store.changes_written);
  rig.send("q", numbered(100));
  EXPECT_EQ(store.entries, entries + 1);
  EXPECT_EQ(store.changes_written, changes + 101);
  EXPECT_EQ(taker.take().size(), 101);
  EXPECT_TRUE(store.message_scans.empty());
}

TEST(QueueDelivery, AnAcknowledgementIsStoredWithoutAnotherSend) {
  QueueRig rig;
  rig.send("q", {"a"});
  const std::uint64_t entries = rig.store().entries;
  rig.drain("q");
  rig.wait_for([&] { return rig.store().entries > entries; });
  EXPECT_TRUE(rig.rows(Table::kMessages).empty());
}

TEST(QueueDelivery, ConsumersTakeTurns) {
  QueueRig rig;
  Taker first(rig, {.address = "q"});
  Taker second(rig, {.address = "q"});
  first.add_credit(10);
  second.add_credit(2);
  rig.send("q", numbered(6));
  rig.wait_for([&] { return first.held.size() == 4; });
  EXPECT_EQ(first.payloads(), (Texts{"m0", "m2", "m4", "m5"}));
  EXPECT_EQ(second.payloads(), (Texts{"m1", "m3"}));
  EXPECT_EQ(rig->administration().consumers("q").at(1).in_flight, 2);
}

TEST(QueueDelivery, AReturnedMessageKeepsItsPlaceAndOnlyAFailureCounts) {
  QueueRig rig;
  rig.send("q", {"a", "b", "c"});
  {
    Taker taker(rig, {.address = "q"});
    taker.take(2);
    taker.settle(1, Outcome::kFailed);
    taker.settle(0, Outcome::kReleased);
    EXPECT_EQ(taker.take(), (Texts{"a", "b", "c"}));
  }
  rig.restart();
  Taker taker(rig, {.address = "q"});
  EXPECT_EQ(taker.take(), (Texts{"a", "b", "c"}));
  EXPECT_EQ(taker.held[0].failed_deliveries, 0);
  EXPECT_EQ(taker.held[1].failed_deliveries, 1);
}

TEST(QueueDelivery, ABarredMessageGoesToAnotherConsumer) {
  QueueRig rig;
  rig.send("q", {"a", "b"});
  Taker taker(rig, {.address = "q"});
  taker.take(1);
  taker.feed->bar(taker.held[0].receipt);
  taker.settle(0, Outcome::kFailed);
  EXPECT_EQ(taker.take(), Texts{"b"});
  EXPECT_EQ(rig.drain("q"), Texts{"a"});
}

TEST(QueueDelivery, HigherPrioritiesGoFirstAfterARestart) {
  QueueRig rig;
  for (const int priority : {4, 0, 9, 4})
    rig.send({.payload = std::to_string(priority),
              .address = "q",
              .priority = static_cast<std::uint8_t>(priority)});
  rig.restart();
  EXPECT_EQ(rig.drain("q"), (Texts{"9", "4", "4", "0"}));
}

TEST(QueueDelivery, AGroupStaysWithItsConsumerUntilThatLeavesOrTheGroupEnds) {
  QueueRig rig;
  for (const std::string name : {"a1", "a2", "b1", "a3", "b2"})
    rig.send({.payload = name, .address = "q", .group = name.substr(0, 1)});
  std::optional<Taker> first(std::in_place, rig, queues::ConsumeRequest{.address = "q"});
  Taker second(rig, {.address = "q"});
  EXPECT_EQ(first->take(1), Texts{"a1"});
  EXPECT_EQ(second.take(), (Texts{"b1", "b2"}));

  rig.send({.payload = "b3", .address = "q", .group = "b", .ends_group = true});
  rig.send({.payload = "b4", .address = "q", .group = "b"});
  EXPECT_EQ(first->take(), (Texts{"a2", "a3"}));
  EXPECT_EQ(second.take(1), Texts{"b3"});
  EXPECT_EQ(first->take(), Texts{"b4"});

  first->settle_all(Outcome::kReleased);
  EXPECT_TRUE(second.take().empty());
  first.reset();
  EXPECT_EQ(second.take(), (Texts{"a1", "a2", "a3", "b4"}));
}

TEST(QueueDelivery, WhatAGroupsConsumerPassedOverGoesToAnotherWhenTheGroupEnds) {
  QueueRig rig;
  rig.send("q", {"other"});
  for (const std::string name : {"blue1", "red1", "blue2"})
    rig.send({.payload = name, .address = "q", .group = "g"});
  Taker red(rig, {.address = "q", .selector = "red"});
  Taker blue(rig, {.address = "q", .selector = "blue"});
  EXPECT_EQ(red.take(), Texts{"red1"});
  EXPECT_TRUE(blue.take().empty());
  rig.send({.payload = "red2", .address = "q", .group = "g", .ends_group = true});
  EXPECT_EQ(red.take(), Texts{"red2"});
  EXPECT_EQ(blue.take(), (Texts{"blue1", "blue2"}));
}

TEST(QueueDelivery, ABrowserTakesNothing) {
  QueueRig rig;
  rig.send("q", {"a1", "b", "a2"});
  EXPECT_EQ(Taker(rig, {.address = "q", .selector = "a", .browse = true}).take(), (Texts{"a1", "a2"}));
  EXPECT_EQ(rig.status("q").in_flight, 0);
  EXPECT_EQ(rig.drain("q").size(), 3);
}

TEST(QueueBacklog, StartingReadsNoMessageAndDrainingStaysWithinTheCache) {
  QueueRig rig({.queues = {.cache_size = 256 * kKiB}});
  const Texts payloads = numbered(5000, 500);
  rig.send("q", payloads);
  EXPECT_EQ(rig->administration().statistics().cached_bytes, 0);
  rig.restart();
  EXPECT_LT(rig.store().rows_read, 10);
  EXPECT_EQ(rig.status("q").depth, 5000);
  EXPECT_EQ(rig.status("q").bytes, 5000 * 500);

  Taker taker(rig, {.address = "q"});
  std::uint64_t most_cached = 0;
  taker.on_delivery = [&](const auto&) {
    most_cached = std::max(most_cached, rig->administration().statistics().cached_bytes);
  };
  EXPECT_EQ(taker.take(), payloads);
  EXPECT_LT(most_cached, 256 * kKiB);
  EXPECT_LT(rig.store().rows_read, 5100);
}

TEST(QueueBacklog, ASelectorSearchingADeepQueueHoldsUpNobody) {
  QueueRig rig({.queues = {.cache_size = 64 * kKiB}});
  rig.send("q", numbered(5000, 100));
  rig.send("q", {"needle"});
  Taker searcher(rig, {.address = "q", .selector = "needle"});
  searcher.add_credit(1);
  Taker plain(rig, {.address = "q"});
  EXPECT_EQ(plain.take(3), numbered(3, 100));
  EXPECT_TRUE(searcher.held.empty());
  rig.wait_for([&] { return searcher.held.size() == 1; });

  const std::uint64_t rows = rig.store().rows_read;
  plain.settle_all(Outcome::kReleased);
  EXPECT_TRUE(searcher.take().empty());
  EXPECT_LT(rig.store().rows_read - rows, 1000) << "it searched the queue again";
}

TEST(QueueBacklog, NoReadWadesThroughWhatWasConsumedBehindAnOldMessage) {
  QueueRig rig;
  rig.send("q", numbered(6000));
  {
    Taker taker(rig, {.address = "q"});
    taker.take(5999);
    taker.held.erase(taker.held.begin());
    taker.settle_all(Outcome::kAccepted);
  }
  rig.restart();
  EXPECT_EQ(rig.drain("q"), (Texts{"m0", "m5999"}));
  for (const Scan& scan : rig.store().message_scans)
    EXPECT_LT(queues::last_number(scan.to) - queues::last_number(scan.from), 100);
}

TEST(QueueBacklog, TheOldestAgeFollowsTheHead) {
  QueueRig rig;
  rig.send("q", {"old"});
  rig.wait_for([&] { return rig.status("q").oldest_age >= 100ms; });
  const WallTime before_young = wall_now();
  rig.send("q", {"young"});
  rig.restart();
  EXPECT_GE(rig.status("q").oldest_age, 100ms);
  Taker taker(rig, {.address = "q"});
  taker.take(1);
  EXPECT_GE(rig.status("q").oldest_age, 100ms);
  taker.settle_all(Outcome::kAccepted);
  const Duration age = rig.status("q").oldest_age;
  EXPECT_LE(age, wall_now() - before_young);
}

TEST(QueueDelivery, OnceDeliveriesHaveStoppedSettlementsAndSendsStillCount) {
  QueueRig rig;
  rig.send("q", {"held", "next"});
  {
    Taker taker(rig, {.address = "q"});
    ASSERT_EQ(taker.take(1), Texts{"held"});
    rig->stop_deliveries();
    rig.send("q", {"late"});
    EXPECT_EQ(taker.take(), Texts{});
    EXPECT_TRUE(rig->has_unsettled());
    taker.settle_all(Outcome::kAccepted);
    EXPECT_FALSE(rig->has_unsettled());
  }
  rig.restart();
  EXPECT_EQ(rig.drain("q"), (Texts{"next", "late"}));
}

}  // namespace
}  // namespace baton::test
