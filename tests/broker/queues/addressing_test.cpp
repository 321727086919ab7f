// Which queues a name stands for: capabilities, qualified names, wildcards and temporary addresses.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "base/pattern.h"
#include "base/pattern_index.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

TEST(Capabilities, AQualifiedNameOnATopicIsOneMoreSubscription) {
  QueueRig rig;
  Taker subscriber(rig, {.address = "news", .kind = AddressKind::kTopic});
  Taker named(rig, {.address = "news::x", .kind = AddressKind::kQueue});
  rig.send("news", {"a"});
  EXPECT_EQ(subscriber.take(), Texts{"a"});
  EXPECT_EQ(named.take(), Texts{"a"});
}

TEST(Capabilities, ASendToATopicReachesTheQueueOfThatNameUntilThereIsATopic) {
  QueueRig rig;
  rig.create("orders");
  Taker watcher(rig, {.address = "#"});
  EXPECT_EQ(rig->publishing().open_address("orders", AddressKind::kTopic), AddressKind::kTopic);
  rig.send("orders", {"a"}, AddressKind::kTopic);
  Taker subscriber(rig, {.address = "orders", .kind = AddressKind::kTopic});
  rig.send("orders", {"b"}, AddressKind::kTopic);
  EXPECT_EQ(rig.drain("orders"), Texts{"a"});
  EXPECT_EQ(subscriber.take(), Texts{"b"});
  EXPECT_EQ(watcher.take(), (Texts{"a", "b"}));
}

TEST(Capabilities, ASendToAQueueReachesTheTopicOfThatNameIfTheSettingSaysSo) {
  QueueRig rig({.queues = {.queue_sends_reach_topics = true}});
  Taker subscriber(rig, {.address = "news", .kind = AddressKind::kTopic});
  rig.send("news", {"a"}, AddressKind::kQueue);
  EXPECT_EQ(subscriber.take(), Texts{"a"});
  EXPECT_EQ(rig.status("news").kind, queues::QueueKind::kTopic);
}

TEST(QualifiedSelectors, HoldOnEveryPathIntoTheSubscription) {
  QueueRig rig;
  Taker(rig, {.address = "t::s", .kind = AddressKind::kTopic, .selector = "a"}).feed.reset();
  rig.restart();
  rig.send("t", {"a1", "b1"});
  rig.send("t::s", {"a2", "b2"});
  rig.send("other", {"a3", "b3"});
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().move("other", "t::s", {}, done); }), 1);
  EXPECT_EQ(rig.drain("t::s"), (Texts{"a1", "a2", "a3"}));
  EXPECT_EQ(rig.drain("other"), Texts{"b3"});
  EXPECT_EQ(
      refusal_of([&] { Taker(rig, {.address = "t::s", .kind = AddressKind::kTopic, .selector = "b"}); }),
      Why::kConflict);
}

TEST(QualifiedSelectors, APreloadedSubscriptionKeepsItsMessagesForItsApplication) {
  QueueRig rig;
  rig->administration().create("t::app.s", AddressKind::kTopic, {.selector = "a"}, [] {});
  rig.send("t", {"a", "b"});
  Taker application(rig, {.address = "t", .selector = "a", .subscription = {{"app.s", true}}});
  EXPECT_EQ(application.take(), Texts{"a"});
  EXPECT_EQ(
      refusal_of([&] { rig->administration().create("u", AddressKind::kTopic, {.selector = "a"}, [] {}); }),
      Why::kInvalid);
  EXPECT_EQ(refusal_of([&] {
              rig->administration().create("new::s", AddressKind::kTopic, {.selector = "("}, [] {});
            }),
            Why::kInvalid);
  EXPECT_FALSE(rig->find("new"));
}

TEST(Wildcards, AQueueOnAPatternTakesACopyAndOutlastsItsConsumer) {
  QueueRig rig;
  Taker(rig, {.address = "orders.#", .kind = AddressKind::kQueue}).feed.reset();
  Taker subscriber(rig, {.address = "orders.#"});
  rig.send("orders.new", {"a"});
  rig.send("orders.news", {"b"}, AddressKind::kTopic);
  rig.send("orders.new::orders.new", {"c"});
  rig.send("other", {"d"});
  EXPECT_EQ(subscriber.take(), Texts{"b"});
  subscriber.feed.reset();
  rig.restart();
  EXPECT_EQ(rig.drain("orders.#::orders.#"), Texts{"a"});
  EXPECT_EQ(rig.drain("orders.new"), (Texts{"a", "c"}));
  EXPECT_EQ(refusal_of([&] { rig.send("orders.#", {"e"}); }), Why::kUnsupported);
  EXPECT_EQ(refusal_of([&] { rig.send("orders.#::x", {"e"}, AddressKind::kQueue); }), Why::kUnsupported);
}

TEST(Wildcards, ASubscriptionSeesSendsToQueuesIfTheSettingSaysSo) {
  QueueRig rig({.queues = {.wildcards_match_queues = true}});
  Taker subscriber(rig, {.address = "orders.*"});
  rig.send("orders.new", {"a"});
  EXPECT_EQ(subscriber.take(), Texts{"a"});
  EXPECT_EQ(rig.drain("orders.new"), Texts{"a"});
}

rc::Gen<std::string> dotted_words(const std::vector<std::string>& words) {
  return rc::gen::map(
      rc::gen::nonEmpty(rc::gen::scale(0.2, rc::gen::container<Texts>(rc::gen::elementOf(words)))),
      [](const Texts& chosen) { return fmt::format("{}", fmt::join(chosen, ".")); });
}

RC_GTEST_PROP(Wildcards, TheIndexFindsWhatTryingEachPatternFinds, ()) {
  auto patterns = *rc::gen::container<std::set<std::string>>(dotted_words({"a", "b", "*", "#", "#"}));
  PatternIndex<std::string> index;
  for (const std::string& pattern : patterns) index[pattern] = pattern;
  std::erase_if(patterns, [&](const std::string& pattern) {
    if (pattern.size() % 3 == 0) index.erase(pattern);
    return pattern.size() % 3 == 0;
  });
  const std::string address = *dotted_words({"a", "b", ""});
  std::multiset<std::string> found;
  index.for_each_match(address, [&](const std::string& pattern) { found.insert(pattern); });
  std::erase_if(patterns, [&](const std::string& pattern) { return !matches_pattern(pattern, address); });
  RC_ASSERT(found == std::multiset<std::string>(patterns.begin(), patterns.end()));
}

TEST(Replies, ToAnAddressThatAFailoverTookAwayAreAcceptedDroppedAndCounted) {
  QueueRig rig;
  const std::string address = rig->consuming().create_temporary({}).address;
  rig.restart();
  rig->publishing().open_address(address, AddressKind::kQueue);
  rig.send({.payload = "reply", .address = address, .duplicate_id = "1"});
  EXPECT_EQ(rig->administration().statistics().dropped_replies, 1);
  EXPECT_TRUE(rig->administration().list().empty());
  EXPECT_TRUE(rig.rows(Table::kState, "qk", "ql").empty());
}

TEST(Replies, ToARequesterThatHasLeftDoNotFailTheirTransaction) {
  QueueRig rig;
  const std::string address = rig->consuming().create_temporary({}).address;
  rig.commit({.messages = {{.payload = "reply", .address = address}, {.payload = "result", .address = "q"}}});
  EXPECT_EQ(rig.drain("q"), Texts{"result"});
  EXPECT_EQ(rig->administration().statistics().dropped_replies, 1);
}

TEST(DuplicateIds, MessagesOfOneTransactionMayShareOne) {
  QueueRig rig({.queues = {.duplicate_window = 2}});
  rig.send({.payload = "earlier", .address = "q", .duplicate_id = "earlier"});
  const std::vector batch(3, Message{.payload = "m", .address = "q", .duplicate_id = "batch"});
  EXPECT_EQ(rig.commit({.messages = batch}), std::nullopt);
  rig.restart();
  rig.send({.payload = "earlier", .address = "q", .duplicate_id = "earlier"});
  EXPECT_EQ(rig.commit({.messages = batch}), Why::kDuplicate);
  EXPECT_EQ(rig.drain("q"), (Texts{"earlier", "m", "m", "m"}));
}

TEST(DuplicateIds, TheLatestSurviveEveryChangeOfTheWindow) {
  QueueRig rig;
  const auto stored_of = [&](std::uint64_t window, int from, int to) {
    rig.settings.queues.duplicate_window = window;
    rig.restart();
    for (int id = from; id < to; ++id)
      rig.send({.payload = "m", .address = "q", .duplicate_id = std::to_string(id)});
    return rig.drain("q").size();
  };
  EXPECT_EQ(stored_of(20, 0, 52), 52);
  EXPECT_EQ(stored_of(50, 52, 62), 10);
  EXPECT_EQ(stored_of(50, 32, 62), 0);
  EXPECT_EQ(stored_of(7, 62, 65), 3);
  EXPECT_EQ(stored_of(7, 58, 65), 0);
  EXPECT_EQ(rig.rows(Table::kState, "qu", "qv").size(), 7);
}

TEST(QueueNames, OfDeadLetterQueuesArePlainAndReservedWhileAPolicyNamesThem) {
  QueueRig rig;
  EXPECT_EQ(refusal_of([&] { rig.create("q", {.dead_letter_queue = "dead::"}); }), Why::kInvalid);
  rig.create("q", {.dead_letter_queue = "dead"});
  EXPECT_EQ(refusal_of([&] { rig.create("a::dead"); }), Why::kConflict);
  for (const char* name : {"a::baton.unreadable", "a::gateway.parked"})
    EXPECT_EQ(refusal_of([&] { rig.create(name); }), Why::kConflict);
  rig->administration().change_policy("q", {.dead_letter_queue = "other"}, [] {});
  EXPECT_EQ(refusal_of([&] { rig.create("a::dead"); }), std::nullopt);
}

TEST(Topics, OneWithManySubscriptionsIsDeletedWhole) {
  QueueRig rig;
  for (const std::string& name : numbered(300))
    rig->administration().create("t::" + name, AddressKind::kTopic, {}, [] {});
  rig.send("t", {"a"});
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().remove("t", done); }), 300);
  EXPECT_TRUE(rig->administration().list().empty());
}

}  // namespace
}  // namespace baton::test
