// A body is written once and is in memory once, whatever happens to its message.

#include <gtest/gtest.h>

#include <list>

#include "broker/queues/stored.h"
#include "broker/queues/unreadable.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

void subscribe(QueueRig& rig, int count, const queues::PolicyChange& policy = {}) {
  for (const std::string& name : numbered(count, 0, "t::s"))
    rig->administration().create(name, AddressKind::kTopic, {policy}, [] {});
}

void wait_for_depth(QueueRig& rig, const std::string& name, std::uint64_t depth) {
  rig.wait_for([&] { return rig->find(name) && rig.status(name).depth == depth; });
  rig.run_until_idle();
}

TEST(Bodies, OneIsWrittenOnceThoughItIsScheduledDelayedDeadLetteredRetriedExpiredAndMoved) {
  QueueRig rig;
  rig.create("q", {.max_deliveries = 2, .redelivery_delay = 1ms});
  rig.create("archive");
  rig->backlogs().set_backlog("far", {.addresses = {"q"}});
  const std::string payload = numbered(1, kMiB).front();
  rig.send({.payload = payload, .address = "q", .due_at = wall_now() + 50ms});
  for (int delivery = 0; delivery < 2; ++delivery) {
    Taker taker(rig, {.address = "q"});
    taker.add_credit(1);
    rig.wait_for([&] { return !taker.held.empty(); });
    taker.settle_all(Outcome::kFailed);
  }
  wait_for_depth(rig, "DLQ", 1);
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().retry("DLQ", {}, done); }), 1);
  rig->administration().change_policy("q", {.time_to_live = 1ms}, [] {});
  wait_for_depth(rig, "ExpiryQueue", 1);
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().move("ExpiryQueue", "archive", {}, done); }), 1);
  EXPECT_EQ(rig.status("archive").bytes, kMiB);
  EXPECT_LT(rig.store().bytes_written, kMiB + 16 * kKiB);

  rig.restart();
  Taker taker(rig, {.address = "archive"});
  ASSERT_EQ(taker.take(), Texts{payload});
  EXPECT_EQ(taker.held[0].message->origin->cause, DeadCause::kExpired);
  taker.settle_all(Outcome::kAccepted);
  rig->backlogs().remove_backlog("far");
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
}

TEST(Bodies, OneThatWasNotExpectedToMoveIsWrittenAgainOnlyOnceAndNotAtAllIfHuge) {
  for (const auto& [size, writes] : {std::pair{kMiB, 2U}, std::pair{4 * kMiB, 1U}}) {
    QueueRig rig;
    rig.send("q", numbered(1, size));
    for (int round = 0; round < 3; ++round) {
      Taker taker(rig, {.address = "q"});
      ASSERT_EQ(taker.take(), numbered(1, size));
      taker.settle_all(Outcome::kRejected);
      wait_for_depth(rig, "DLQ", 1);
      EXPECT_EQ(rig.count([&](auto done) { rig->administration().retry("DLQ", {}, done); }), 1);
    }
    EXPECT_EQ(rig.store().bytes_written / size, writes);
    EXPECT_EQ(rig.rows(Table::kMessages).size(), 2);
  }
}

TEST(Bodies, AScheduledOneForManySubscriptionsIsStoredOnceAndReadOnce) {
  QueueRig rig;
  subscribe(rig, 200);
  rig.send({.payload = std::string(300 * kKiB, 'x'), .address = "t", .due_at = wall_now() + 100ms});
  rig.wait_for([&] {
    return std::ranges::all_of(rig->administration().list(),
                               [](const auto& queue) { return queue.scheduled == 0; });
  });
  rig.run_until_idle();
  EXPECT_LT(rig.store().bytes_written, 400 * kKiB);

  rig.restart();
  std::list<Taker> takers;
  for (const std::string& name : numbered(200, 0, "t::s"))
    takers.emplace_back(rig, queues::ConsumeRequest{.address = name}).add_credit(1);
  for (const Taker& taker : takers) {
    rig.wait_for([&] { return !taker.held.empty(); });
    EXPECT_EQ(static_cast<const void*>(taker.held[0].message->payload.view().data()),
              takers.front().held[0].message->payload.view().data());
  }
  EXPECT_LT(rig.store().bytes_read, 400 * kKiB);
}

TEST(Bodies, ExpiringMovingPurgingAndDeletingDoNotReadThem) {
  QueueRig rig;
  subscribe(rig, 4);
  rig.send("t", numbered(5, 100 * kKiB));
  rig.send({.payload = std::string(100 * kKiB, 'x'), .address = "t", .due_at = wall_now() + 1h});
  rig.restart();
  rig->administration().change_policy("s0", {.time_to_live = 1ms}, [] {});
  wait_for_depth(rig, "ExpiryQueue", 5);
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().move("s1", "s2", {}, done); }), 5);
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().purge("s2", {}, done); }), 11);
  for (const char* name : {"t", "ExpiryQueue"})
    rig.count([&](auto done) { rig->administration().remove(name, done); });
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
  EXPECT_LT(rig.store().bytes_read, 50 * kKiB);
}

TEST(Bodies, APurgedScheduleReleasesThemThoughATakeoverComesFirst) {
  QueueRig rig;
  rig.send({.payload = std::string(100 * kKiB, 'x'), .address = "q", .due_at = wall_now() + 1h});
  rig->administration().purge("q", {}, [](auto) {});
  rig->quiesce();
  EXPECT_EQ(rig.rows(Table::kState, "qo", "qp").size(), 1);
  rig.restart();
  rig.wait_for(
      [&] { return rig.rows(Table::kMessages).empty() && rig.rows(Table::kState, "qo", "qp").empty(); });
}

TEST(Bodies, ARetryToATopicAddsReferences) {
  QueueRig rig;
  subscribe(rig, 3);
  const Texts payload = numbered(1, 100 * kKiB);
  rig->backlogs().park("parked", {.payload = payload[0], .address = "t", .kind = AddressKind::kTopic});
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().retry("parked", {}, done); }), 1);
  EXPECT_LT(rig.store().bytes_written, 110 * kKiB);
  for (const std::string& name : numbered(3, 0, "t::s")) {
    rig.restart();
    rig.wait_for([&] { return rig.rows(Table::kState, "qv", "qw").empty(); });
    EXPECT_EQ(rig.drain(name), payload);
  }
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
}

TEST(Bodies, TheJournalToolsSeeEachOnce) {
  QueueRig rig;
  subscribe(rig, 3);
  rig.send({.payload = std::string(100 * kKiB, 'x'), .address = "t", .due_at = wall_now() + 1h});
  queues::UnreadableCount unreadable;
  Texts addresses;
  for (const Row& row : rig.rows(Table::kMessages)) {
    unreadable.add_row(row.value);
    if (const auto message = queues::decode_stored_message(row.key, row.value))
      addresses.push_back(message->address);
  }
  EXPECT_EQ(unreadable.waiting, 0);
  EXPECT_EQ(addresses, Texts{"t"});
}

TEST(Bodies, Level1WritesOnlyRowsThatTheFirstReleaseReads) {
  QueueRig rig({}, nullptr, false, FeatureLevel::k1);
  subscribe(rig, 2);
  const std::string payload(100 * kKiB, 'x');
  rig.send({.payload = payload, .address = "t", .due_at = wall_now() + 1h});
  rig.send("t", {payload});
  Taker taker(rig, {.address = "t::s0"});
  taker.take();
  taker.settle_all(Outcome::kRejected);
  wait_for_depth(rig, "DLQ", 1);
  rig.count([&](auto done) { rig->administration().purge("s0", {}, done); });
  EXPECT_TRUE(rig.rows(Table::kState, "qo", "qp").empty());
  const std::vector<Row> rows = rig.rows(Table::kMessages);
  EXPECT_EQ(rows.size(), 4);
  for (const Row& row : rows) EXPECT_EQ(row.value[0], 1) << row.key;
}

TEST(DeliveryStates, Level1KeepsTheCauseAndLevel2TheCountToo) {
  const queues::DeliveryState state{.failures = 3, .dead = DeadCause::kRejected};
  EXPECT_EQ(queues::encode_delivery_state(state, FeatureLevel::k1), "\xff\xff\xff\xff\x0f");
  EXPECT_EQ(queues::decode_delivery_state("\xfe\xff\xff\xff\x0f").dead, DeadCause::kMaxDeliveries);
  EXPECT_EQ(queues::decode_delivery_state("\x03"), queues::DeliveryState{.failures = 3});
  EXPECT_EQ(queues::decode_delivery_state(queues::encode_delivery_state(state, FeatureLevel::k2)), state);
}

}  // namespace
}  // namespace baton::test
