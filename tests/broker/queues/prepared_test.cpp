#include <gmock/gmock.h>

#include "broker/queues/unshipped.h"
#include "tests/broker/rig/rig.h"

// XA transactions, from their prepare on.
namespace baton::test {
namespace {

using queues::PreparedState;
using testing::ElementsAre;
using testing::IsEmpty;

std::optional<Why> prepare(QueueRig& rig, const std::string& xid, queues::Transaction transaction) {
  std::optional<Why> why;
  rig.count([&](const auto& done) {
    rig->preparing().prepare({xid}, std::move(transaction), [&why, done](const Refused* refused) {
      if (refused != nullptr) why = refused->why();
      done(0);
    });
  });
  return why;
}

void decide(QueueRig& rig, const std::string& xid, PreparedState outcome) {
  rig.count([&](const auto& done) {
    rig->preparing().decide(xid, outcome, queues::Preparing::Decider::kManager, [done] { done(0); });
  });
}

// Takes `count` messages from q, and returns a transaction that acknowledges every `step`th.
queues::Transaction acknowledging(QueueRig& rig, std::uint64_t count, std::size_t step = 1) {
  Taker taker(rig, {.address = "q"});
  taker.take(count);
  queues::Transaction transaction;
  for (std::size_t i = 0; i < taker.held.size(); ++i) {
    if (i % step == 0) transaction.settlements.emplace_back(taker.held[i].receipt, Outcome::kAccepted);
    if (i % step != 0) rig->consuming().settle(taker.held[i].receipt, Outcome::kReleased);
  }
  return transaction;
}

void wait_until_nothing_is_stored(QueueRig& rig) {
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
  EXPECT_THAT(rig.rows(Table::kState, "qp", "qq"), IsEmpty());
}

class PreparedOutcome : public testing::TestWithParam<PreparedState> {};

TEST_P(PreparedOutcome, TakesEffectOnlyWithTheDecisionAndLeavesNoRowBehind) {
  const bool commits = GetParam() == PreparedState::kCommitted;
  QueueRig rig;
  for (const char* name : {"t::a", "t::b"}) rig.create(name, {}, AddressKind::kTopic);
  rig.send("q", numbered(4));
  queues::Transaction transaction = acknowledging(rig, 4, 2);
  transaction.messages = {{.payload = "out", .address = "t"}};
  ASSERT_EQ(prepare(rig, "x", std::move(transaction)), std::nullopt);

  rig.restart();
  EXPECT_THAT(rig.drain("q"), ElementsAre("m1", "m3"));
  EXPECT_THAT(rig.drain("t::a"), IsEmpty());
  rig.restart();
  const std::uint64_t entries = rig.store().entries;
  decide(rig, "x", GetParam());
  EXPECT_EQ(rig.store().entries, entries + 1);

  rig.restart();
  EXPECT_EQ(rig.drain("q"), commits ? Texts{} : (Texts{"m0", "m2"}));
  for (const char* name : {"t::a", "t::b"}) EXPECT_EQ(rig.drain(name), commits ? Texts{"out"} : Texts{});
  wait_until_nothing_is_stored(rig);
}

TEST_P(PreparedOutcome, OutlastsAPurgeAndTheDeletionOfItsQueues) {
  QueueRig rig;
  rig.create("out");
  rig.send("q", numbered(2));
  queues::Transaction transaction = acknowledging(rig, 1);
  transaction.messages = {{.payload = "out", .address = "out"}};
  prepare(rig, "x", std::move(transaction));
  EXPECT_EQ(rig.count([&](const auto& done) { rig->administration().purge("q", {}, done); }), 1);
  rig.restart();
  EXPECT_EQ(rig.status("q").in_flight, 1);
  for (const char* name : {"q", "out"})
    rig.count([&](const auto& done) { rig->administration().remove(name, done); });
  rig.restart();
  decide(rig, "x", GetParam());
  wait_until_nothing_is_stored(rig);
}

TEST_P(PreparedOutcome, DecidesWhetherItsDuplicateIdWasUsed) {
  QueueRig rig;
  const Message message{.payload = "a", .address = "q", .duplicate_id = "id"};
  rig.send({.payload = "earlier", .address = "q", .duplicate_id = "other"});
  prepare(rig, "x", {.messages = {message}});
  rig.restart();
  EXPECT_EQ(refusal_of([&] { rig.send(message); }), Why::kConflict);
  EXPECT_EQ(prepare(rig, "y", {.messages = {message}}), Why::kConflict);
  rig.restart();
  decide(rig, "x", GetParam());
  rig.send(message);
  EXPECT_THAT(rig.drain("q"), ElementsAre("earlier", "a"));
}

INSTANTIATE_TEST_SUITE_P(, PreparedOutcome,
                         testing::Values(PreparedState::kCommitted, PreparedState::kRolledBack));

TEST(Prepared, ACommitIsTakenByAFullDiskAndAFullQueueAndWritesNoPayload) {
  QueueRig rig;
  rig.create("q", {.max_messages = 1});
  prepare(rig, "x", {.messages = {{.payload = std::string(kMiB, 'x'), .address = "q"}}});
  rig.send("q", {"fills it"});
  rig.store().spare_bytes = 0;
  EXPECT_EQ(prepare(rig, "y", {.messages = {{.payload = "a", .address = "q"}}}), Why::kLimit);
  const std::uint64_t before = rig.store().bytes_written;
  decide(rig, "x", PreparedState::kCommitted);
  EXPECT_LT(rig.store().bytes_written - before, kKiB);
  EXPECT_EQ(rig.drain("q").at(1).size(), kMiB);
}

TEST(Prepared, AConsumerCanPrepareOnAFullDisk) {
  QueueRig rig;
  rig.send("q", {"a"});
  rig.store().spare_bytes = 0;
  EXPECT_EQ(prepare(rig, "x", acknowledging(rig, 1)), std::nullopt);
}

TEST(Prepared, ALargeOneKeepsItsOrderAndIsDecidedInOneEntry) {
  QueueRig rig;
  const Texts payloads = numbered(10'000);
  queues::Transaction transaction;
  for (const std::string& payload : payloads)
    transaction.messages.push_back({.payload = payload, .address = "q"});
  prepare(rig, "x", std::move(transaction));
  rig.restart();
  const std::uint64_t entries = rig.store().entries;
  decide(rig, "x", PreparedState::kCommitted);
  EXPECT_EQ(rig.store().entries, entries + 1);
  EXPECT_EQ(rig.drain("q"), payloads);
}

TEST(Prepared, TheyAreRefusedBeyondTheirShareOfMemoryAndGiveBackTheirMessages) {
  QueueRig rig({.limits = {.max_memory = 16 * kMiB}});
  rig.send("q", {"held"});
  queues::Transaction transaction = acknowledging(rig, 1);
  transaction.messages.resize(5000, {.payload = "a", .address = "out"});
  EXPECT_EQ(prepare(rig, "x", std::move(transaction)), Why::kLimit);
  EXPECT_THAT(rig->preparing().list(), IsEmpty());
  EXPECT_THAT(rig.drain("q"), ElementsAre("held"));
}

TEST(Prepared, AGatewayAndAScheduleGetTheMessageWithItsHead) {
  QueueRig rig;
  rig->backlogs().set_backlog("hub", {.addresses = {"q"}});
  const WallTime due = rig.loop.wall_time() + 1h;
  prepare(rig, "x", {.messages = {{.payload = "a", .address = "q", .due_at = due, .duplicate_id = "id"}}});
  rig.restart();
  decide(rig, "x", PreparedState::kCommitted);
  EXPECT_EQ(rig.status("q").scheduled, 1);
  Taker gateway(rig);
  gateway.feed = rig->backlogs().consume_backlog("hub", gateway);
  ASSERT_THAT(gateway.take(), ElementsAre("a"));
  EXPECT_EQ(gateway.held.front().message->duplicate_id, "id");
}

TEST(Prepared, AnUnshippedCommitCountsOnceAndAnUndecidedSendNotAtAll) {
  queues::Unshipped finder;
  QueueRig rig;
  for (const char* name : {"t::a", "t::b"}) rig.create(name, {}, AddressKind::kTopic);
  rig.store().on_append = [&](const Changes& changes) { finder.add_entry(changes); };
  prepare(rig, "x", {.messages = {{.payload = "committed", .address = "t"}}});
  prepare(rig, "y", {.messages = {{.payload = "undecided", .address = "t"}}});
  decide(rig, "x", PreparedState::kCommitted);

  std::map<std::string, std::string> rows;
  for (Row& row : rig.rows(Table::kMessages)) rows[row.key] = std::move(row.value);
  Texts found;
  finder.visit([&](const std::string& key) { return std::optional(rows.at(key)); },
               [&](const Message& message) { return !found.emplace_back(message.payload).empty(); });
  EXPECT_THAT(found, ElementsAre("committed"));
}

}  // namespace
}  // namespace baton::test
