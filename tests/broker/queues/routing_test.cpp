#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/pattern.h"
#include "broker/message/address.h"
#include "broker/queues/router.h"
#include "broker/queues/stored.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

queues::ConsumeRequest subscription(const std::string& name, const std::string& topic = "t",
                                    const std::string& selector = {}) {
  return {.address = topic,
          .kind = AddressKind::kTopic,
          .selector = selector,
          .subscription = queues::NamedSubscription{name, true, false}};
}

TEST(Addresses, PatternsMatchByWord) {
  for (const char* pattern : {"a.b.c", "a.*.c", "#", "a.#", "#.c", "a.#.b.c.#", "#.*.c", "*.#.*"})
    EXPECT_TRUE(matches_pattern(pattern, "a.b.c")) << pattern;
  for (const char* pattern : {"a.b", "*", "a.*", "a*", "#.b", "a.b.c.*", ""})
    EXPECT_FALSE(matches_pattern(pattern, "a.b.c")) << pattern;
  EXPECT_TRUE(matches_pattern("a.#", "a.*"));
  EXPECT_FALSE(matches_pattern("a.*", "a.#"));
}

TEST(Addresses, AQualifiedNameNeedsItsQueue) {
  QueueRig rig;
  EXPECT_EQ(refusal_of([&] { rig->publishing().open_address("q::", AddressKind::kAny); }), Why::kInvalid);
  EXPECT_EQ(refusal_of([&] { Taker(rig, subscription("s", "t::")); }), Why::kInvalid);
  EXPECT_TRUE(rig->administration().list().empty());
}

TEST(Topics, ABodyIsStoredOnceAndGoesWithItsLastReference) {
  QueueRig rig;
  for (const char* name : {"s1", "s2", "s3"}) Taker(rig, subscription(name));
  const Texts payloads = numbered(20, 10'000);
  rig.send("t", payloads);
  EXPECT_LT(rig.store().bytes_written, 21 * 10'000);

  EXPECT_EQ(rig.drain("t::s1"), payloads);
  rig.restart();
  rig->consuming().unsubscribe("s2");
  rig.restart();
  rig.wait_for([&] { return rig.rows(Table::kMessages).size() == 40; });
  EXPECT_EQ(rig.drain("t::s3"), payloads);
  rig.restart();
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
  EXPECT_TRUE(rig.rows(Table::kState, "qu").empty());
}

TEST(Topics, AnEntryThatStoresAndReleasesBodiesRecordsEveryIdItUses) {
  QueueRig rig;
  Taker first(rig, subscription("s1"));
  const Taker second(rig, subscription("s2"));
  rig.send("t", {"a"});
  first.take();
  rig->publishing().publish({.payload = "b", .address = "t"}, {}, [] {});
  first.settle_all(Outcome::kAccepted);
  rig->quiesce();
  rig.run_until_idle();
  const std::uint64_t next_id =
      ByteReader(rig.rows(Table::kState, "qa", "qb").at(0).value.substr(1)).varint();
  EXPECT_LT(queues::last_number(rig.rows(Table::kState, "qv", "qw").at(0).key), next_id);
}

TEST(Topics, SubscriptionsPickBySelectorPatternAndSender) {
  QueueRig rig;
  Taker selective(rig, {.address = "news.uk", .kind = AddressKind::kTopic, .selector = "a"});
  Taker wide(rig, {.address = "news.#"});
  Taker foreign(rig, {.address = "news.uk", .ignored_sender = "me"});
  rig.send({.payload = "a", .address = "news.uk"}, "me");
  rig.send({.payload = "b", .address = "news.uk"}, "you");
  rig.send("news.fr", {"c"}, AddressKind::kTopic);
  rig.send("sport", {"d"}, AddressKind::kTopic);
  EXPECT_EQ(selective.take(), Texts{"a"});
  EXPECT_EQ(wide.take(), (Texts{"a", "b", "c"}));
  EXPECT_EQ(foreign.take(), Texts{"b"});
  EXPECT_EQ(rig->administration().statistics().unrouted, 1);
}

TEST(Topics, AVolatileSubscriptionEndsWithItsLastConsumer) {
  QueueRig rig;
  queues::ConsumeRequest shared = subscription("s");
  shared.subscription = {"s", false, true};
  {
    Taker first(rig, shared);
    rig.send("t", {"a", "b"});
    EXPECT_EQ(Taker(rig, shared).take(1), Texts{"a"});
    EXPECT_EQ(first.take(), Texts{"b"});
  }
  EXPECT_FALSE(rig->find("s"));
  EXPECT_TRUE(rig.rows(Table::kMessages).empty());
}

TEST(Topics, ADurableSubscriptionIsReplacedOnlyWhileUnused) {
  QueueRig rig;
  {
    const Taker holder(rig, subscription("s", "t", "a"));
    EXPECT_EQ(refusal_of([&] { Taker(rig, subscription("s", "t", "a")); }), Why::kConflict);
    EXPECT_EQ(refusal_of([&] { Taker(rig, subscription("s", "other")); }), Why::kConflict);
    EXPECT_EQ(refusal_of([&] { rig->consuming().unsubscribe("s"); }), Why::kConflict);
  }
  rig.restart();
  rig.send("t", {"a", "b"});
  EXPECT_EQ(refusal_of([&] { Taker(rig, subscription("s", "t", "(")); }), Why::kInvalid);
  EXPECT_EQ(rig.status("s").depth, 1);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(Taker(rig, subscription("s")).take().empty());
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("Replaced the subscription 's' and dropped its 1 messages"));
}

TEST(Topics, AQueueAndATopicCanShareANameAndQualifiedNamesPickOneQueue) {
  QueueRig rig;
  rig.create("x", {}, AddressKind::kTopic);
  rig.create("x::one");
  rig.create("x::two");
  rig.send("x", {"to all"});
  rig.send("x::two", {"to two"});
  rig.send("x", {"to the queue"}, AddressKind::kQueue);
  EXPECT_EQ(rig.drain("x::one"), Texts{"to all"});
  EXPECT_EQ(rig.drain("x::two"), (Texts{"to all", "to two"}));
  EXPECT_EQ(rig.drain("x"), Texts{"to the queue"});
  EXPECT_EQ(refusal_of([&] { rig.drain("y::one"); }), Why::kConflict);

  rig.create("work::a");
  rig.create("work::b");
  rig.send("work", numbered(4));
  EXPECT_EQ(rig.drain("work::a"), (Texts{"m0", "m2"}));
}

TEST(Temporaries, EndWithTheirHandleOrATakeover) {
  QueueRig rig;
  auto first = rig->consuming().create_temporary({});
  auto second = rig->consuming().create_temporary({});
  rig.send(first.address, {"reply"});
  rig.send(second.address, {"reply"});
  first.handle.reset();
  EXPECT_EQ(refusal_of([&] { rig.send(first.address, {"late"}); }), Why::kNotFound);
  rig->quiesce();
  second.handle.reset();
  rig.restart();
  EXPECT_TRUE(rig->administration().list().empty());
  EXPECT_TRUE(rig.rows(Table::kMessages).empty());
}

TEST(Duplicates, TheWindowIsBoundedAndOutlivesConsumptionAndARestart) {
  QueueRig rig({.queues = {.duplicate_window = 3}});
  const auto send = [&](const Texts& ids, const std::string& address = "q") {
    for (const auto& id : ids) rig.send({.payload = id, .address = address, .duplicate_id = id});
    return rig.drain(address);
  };
  EXPECT_EQ(send({"1", "2", "1", "3", "4"}), (Texts{"1", "2", "3", "4"}));
  rig.restart();
  EXPECT_EQ(send({"4", "3", "2", "1", "3", "2"}), (Texts{"1", "2"}));
  EXPECT_EQ(send({"1"}, "elsewhere"), Texts{"1"});
  EXPECT_EQ(rig.rows(Table::kState, "qu", "qv").size(), 4);
}

TEST(Transactions, AllOfOneIsInOneEntryOrNoneOfItIs) {
  QueueRig rig;
  rig.send({.payload = "in", .address = "q", .duplicate_id = "used"});
  Taker taker(rig, {.address = "q"});
  taker.take();
  queues::Transaction transaction{.settlements = {{taker.held[0].receipt, Outcome::kAccepted}}};
  for (const auto& payload : numbered(4, kMiB))
    transaction.messages.push_back({.payload = payload, .address = "out"});
  rig.create("out");

  transaction.messages.push_back({.address = "q", .duplicate_id = "used"});
  EXPECT_EQ(rig.commit(transaction), Why::kDuplicate);
  EXPECT_EQ(rig.status("out").depth, 0);
  EXPECT_EQ(rig.status("q").depth, 1);

  ASSERT_EQ(taker.take().size(), 1);
  EXPECT_EQ(taker.held[1].failed_deliveries, 1);
  transaction.messages.pop_back();
  const std::uint64_t entries = rig.store().entries;
  EXPECT_EQ(rig.commit(transaction), std::nullopt);
  EXPECT_EQ(rig.store().entries, entries + 1);
  EXPECT_EQ(rig.status("q").depth, 0);
  EXPECT_EQ(rig.drain("out"), numbered(4, kMiB));
}

queues::Transaction many_sends(const std::string& address) {
  return {.messages = std::vector(20'000, Message{.payload = std::string(100, 'x'), .address = address})};
}

TEST(Transactions, ALargeOneTakesSeveralTurnsAndOneEntry) {
  QueueRig rig;
  for (const char* name : {"t::kept", "t::also", "t::deleted"}) rig.create(name, {}, AddressKind::kTopic);
  const std::uint64_t entries = rig.store().entries;
  bool committed = false;
  rig->publishing().commit(many_sends("t"), [&](const Refused* refused) { committed = refused == nullptr; });
  rig.wait_for([&] { return rig.status("kept").depth > 0; });
  EXPECT_TRUE(rig->publishing().congested());
  EXPECT_LT(rig.status("kept").depth, 20'000);
  rig->administration().remove("deleted", [](auto) {});
  rig.wait_for([&] { return committed; });
  EXPECT_EQ(rig.store().entries, entries + 1);
  rig.restart();
  EXPECT_EQ(rig.drain("t::kept").size(), 20'000);
  EXPECT_EQ(rig.drain("t::also").size(), 20'000);
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
}

TEST(Transactions, ALargeOneIsStoredWholeIfTheMemberStepsDownHalfway) {
  QueueRig rig;
  rig.create("q");
  rig->publishing().commit(many_sends("q"), [](const Refused*) {});
  rig.wait_for([&] { return rig.status("q").depth > 0; });
  rig->quiesce();
  rig.run_until_idle();
  rig.restart();
  EXPECT_EQ(rig.drain("q").size(), 20'000);
}

TEST(Transactions, ALargeOneWhoseLastMessageIsRefusedStoresNothing) {
  QueueRig rig;
  queues::Transaction transaction = many_sends("q");
  transaction.messages.back().address = "bad\n";
  EXPECT_EQ(rig.commit(transaction), Why::kInvalid);
  EXPECT_FALSE(rig->publishing().congested());
  EXPECT_TRUE(rig.rows(Table::kMessages).empty());
}

TEST(Transactions, TheEstimateOfAnEntryCoversWhatIsWrittenForEveryKindOfCopy) {
  constexpr std::uint64_t kMessages = 50;
  const std::string topic(kMaxNameBytes, 't');
  const std::string text(2000, 'x');
  for (int variant = 0; variant < 8; ++variant) {
    const bool scheduled = (variant & 1) != 0;
    const FeatureLevel level = (variant & 2) != 0 ? FeatureLevel::k2 : FeatureLevel::k1;
    const std::string payload((variant & 4) != 0 ? 40'000 : 2000, 'x');
    QueueRig rig({}, nullptr, false, level);
    for (const char* name : {"s1", "s2", "s3"}) Taker(rig, subscription(name, topic));
    rig->backlogs().set_backlog("east", {.addresses = {"#"}});
    rig.run_until_idle();
    Message message{.payload = payload, .address = topic, .group = text, .trail = text};
    if (scheduled) message.due_at = rig.loop.wall_time() + 1h;
    queues::Transaction transaction;
    for (std::uint64_t i = 0; i < kMessages; ++i) {
      message.duplicate_id = text + std::to_string(i);
      transaction.messages.push_back(message);
    }
    const std::uint64_t before = rig.store().bytes_written;
    rig.commit(transaction);
    rig.run_until_idle();
    const std::uint64_t written = rig.store().bytes_written - before;
    const std::uint64_t estimate = kMessages * queues::most_entry_bytes(message, 3, 1, level);
    EXPECT_LE(written, estimate) << variant;
    EXPECT_GT(written, estimate / 2) << variant;
  }
}

TEST(Transactions, OneWhoseCopiesOutgrowAnEntryIsRefusedWhole) {
  QueueRig rig({}, nullptr, false, FeatureLevel::k1);
  for (const std::string& name : numbered(100)) Taker(rig, subscription(name));
  rig.run_until_idle();
  const Message message{
      .payload = std::string(kMiB, 'x'), .address = "t", .due_at = rig.loop.wall_time() + 1h};
  queues::Transaction transaction{.messages = std::vector(4, message)};
  const std::uint64_t before = rig.store().bytes_written;
  EXPECT_EQ(rig.commit(transaction), Why::kLimit);
  rig.run_until_idle();
  EXPECT_EQ(rig.store().bytes_written, before);

  for (Message& each : transaction.messages) each.due_at.reset();
  rig.commit(transaction);
  EXPECT_EQ(rig.status("m99").depth, 4) << "a shared body counts once";
}

TEST(Backlogs, GetEveryMessageInOrderWhateverItsPriorityOrTime) {
  QueueRig rig;
  rig->backlogs().set_backlog("far", {.addresses = {"orders.#"}, .max_bytes = 4});
  rig.send(
      {.payload = "a", .address = "orders.x", .due_at = wall_now() + 1h, .producer = 7, .trail = "here"});
  rig.send({.payload = "b", .address = "other"});
  rig.send({.payload = "cde", .address = "orders", .priority = 9, .expires_at = wall_now()});
  rig.restart();
  EXPECT_EQ(rig->publishing().room("orders.x", {}, 1), 0);
  EXPECT_FALSE(rig->find("far"));

  Taker gateway(rig);
  gateway.feed = rig->backlogs().consume_backlog("far", gateway);
  ASSERT_EQ(gateway.take(), (Texts{"a", "cde"}));
  const auto sent = queues::decode_message(queues::message_head(*gateway.held[0].message, true));
  EXPECT_EQ(sent->producer, 7);
  EXPECT_EQ(sent->trail, "here");
  EXPECT_EQ(gateway.held[1].receipt.sequence, gateway.held[0].receipt.sequence + 1);
}

TEST(Backlogs, ABatchAndItsMarkAreOneEntryAndARefusedMessageIsParked) {
  QueueRig rig;
  Changes mark;
  mark.put("g", "2");
  rig.count([&](auto done) {
    rig->backlogs().publish_batch(
        {{.payload = "a", .address = "q"}, {.payload = "b", .address = "bad\n"}}, mark,
        [&](const auto& message, const auto&) { rig->backlogs().park("parked", message); },
        [done] { done(0); });
  });
  EXPECT_EQ(rig.store().entries, 1);
  EXPECT_EQ(rig.rows(Table::kState, "g", "h").size(), 1);
  EXPECT_EQ(rig.drain("q"), Texts{"a"});
  EXPECT_EQ(rig.drain("parked"), Texts{"b"});
}

TEST(Backlogs, AMessageForTheOtherKindOfAddressIsRefusedAndARetryDeliversItWhole) {
  QueueRig rig;
  rig.create("orders");
  rig.create("news::one", {}, AddressKind::kTopic);
  rig.create("news::two", {}, AddressKind::kTopic);
  const Taker choosy(
      rig,
      {.address = "news", .kind = AddressKind::kTopic, .selector = "other", .subscription = {{"choosy"}}});
  rig.count([&](auto done) {
    rig->backlogs().publish_batch(
        {{.payload = "to a topic", .address = "orders", .kind = AddressKind::kTopic, .priority = 9},
         {.payload = "to a queue", .address = "news", .kind = AddressKind::kQueue},
         {.payload = "later",
          .address = "orders",
          .kind = AddressKind::kTopic,
          .due_at = rig.loop.wall_time() + 1h}},
        {}, [&](const auto& message, const auto&) { rig->backlogs().park("parked", message); },
        [done] { done(0); });
  });
  EXPECT_EQ(rig->administration().statistics().unrouted, 0);
  rig.send("orders", {"local"});
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().retry("parked", {}, done); }), 2);
  EXPECT_EQ(rig.drain("orders"), (Texts{"to a topic", "local"}));
  EXPECT_EQ(rig.drain("news::one"), Texts{"to a queue"});
  EXPECT_EQ(rig.drain("news::two"), Texts{"to a queue"});
  EXPECT_EQ(rig.status("choosy").depth, 0);
  EXPECT_EQ(rig.status("parked").scheduled, 1);
}

TEST(Backlogs, ARetryLeavesAParkedMessageThatNobodyWouldGet) {
  QueueRig rig;
  const Taker any(rig, {.address = "orders.#", .kind = AddressKind::kTopic});
  const Taker choosy(rig, {.address = "news", .kind = AddressKind::kTopic, .selector = "other"});
  rig->backlogs().park("parked",
                       {.payload = "for a queue", .address = "orders.new", .kind = AddressKind::kQueue});
  rig->backlogs().park("parked", {.payload = "not chosen", .address = "news", .kind = AddressKind::kTopic});
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().retry("parked", {}, done); }), 0);
  EXPECT_EQ(rig.drain("parked"), (Texts{"for a queue", "not chosen"}));
}

TEST(QueueNames, NoneReadsAsAnotherAddressAndItsQueue) {
  QueueRig rig;
  EXPECT_EQ(refusal_of([&] { rig.create("mine::news::archive"); }), Why::kInvalid);
  EXPECT_EQ(refusal_of([&] { rig.create("mine::"); }), Why::kInvalid);
  EXPECT_EQ(refusal_of([&] { rig.create("mine::", {}, AddressKind::kTopic); }), Why::kInvalid);
  EXPECT_EQ(refusal_of([&] {
              Taker(rig,
                    {.address = "mine", .kind = AddressKind::kTopic, .subscription = {{"news::archive"}}});
            }),
            Why::kInvalid);
  EXPECT_TRUE(rig->administration().list().empty());
}

}  // namespace
}  // namespace baton::test
