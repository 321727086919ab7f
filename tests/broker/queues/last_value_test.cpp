#include <gmock/gmock.h>

#include <list>
#include <map>
#include <random>

#include "broker/message/payload.h"
#include "broker/message/sections.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// "a1" has the key "a". A text that starts with a digit has none.
Message keyed(const std::string& text, const std::string& address = "q", std::size_t padding = 0) {
  namespace encode = amqp::encode;
  const std::string key = text.substr(0, text.find_last_not_of("0123456789") + 1);
  std::string properties = encode::string("text") + encode::string(text);
  if (!key.empty()) properties += encode::string("key") + encode::string(key);
  const std::string payload =
      encode::described(amqp::Descriptor::kApplicationProperties,
                        encode::map(properties, key.empty() ? 2 : 4)) +
      encode::described(amqp::Descriptor::kData, encode::binary(std::string(padding, '.')));
  return {.payload = Buffer(payload), .address = address};
}

Texts texts_of(Texts payloads) {
  for (std::string& payload : payloads) payload = property_text(payload, "text").value();
  return payloads;
}

class LastValue : public testing::Test {
 protected:
  LastValue() { rig.create("q", {.last_value_key = "key"}); }

  void send(const Texts& texts, const std::string& address = "q") {
    queues::Transaction transaction;
    for (const std::string& text : texts) transaction.messages.push_back(keyed(text, address));
    ASSERT_EQ(rig.commit(std::move(transaction)), std::nullopt);
  }

  void change(const queues::PolicyChange& policy) {
    rig.count(
        [&](const auto& done) { rig->administration().change_policy("q", policy, [done] { done(0); }); });
  }

  QueueRig rig;
};

TEST_F(LastValue, ALateConsumerGetsOnlyTheLastOfEachKey) {
  send({"a1", "b1", "1", "a2", "2"});
  send({"b2"});
  EXPECT_THAT(texts_of(rig.drain("q")), ElementsAre("1", "a2", "2", "b2"));
  EXPECT_EQ(rig.status("q").counters.dropped, 2);
  send({"a3"});
  EXPECT_THAT(texts_of(rig.drain("q")), ElementsAre("a3"));
}

TEST_F(LastValue, AWaitingConsumerGetsEachAndAReplacedOneDoesNotComeBack) {
  Taker taker(rig, {.address = "q"});
  taker.add_credit(2);
  rig.run_until_idle();
  send({"a1", "a2"});
  rig.run_until_idle();
  ASSERT_THAT(texts_of(taker.payloads()), ElementsAre("a1", "a2"));
  taker.settle_all(Outcome::kFailed);
  EXPECT_THAT(texts_of(taker.take()), ElementsAre("a2"));
}

TEST_F(LastValue, NorDoesItAfterATakeover) {
  send({"a1"});
  {
    Taker taker(rig, {.address = "q"});
    taker.take();
    send({"a2"});
    rig.run_until_idle();
  }
  rig.restart();
  EXPECT_THAT(texts_of(rig.drain("q")), ElementsAre("a2"));
  EXPECT_FALSE(rig->find("DLQ"));
}

TEST_F(LastValue, ATakeoverStraightAfterTheSendFinishesTheWork) {
  send({"a1", "b1"});
  rig.run_until_idle();
  send({"a2"});
  rig.restart();
  EXPECT_THAT(texts_of(rig.drain("q")), ElementsAre("b1", "a2"));
}

TEST_F(LastValue, AMessageThatWaitsOutItsDelayDoesNotReplaceANewerOne) {
  change({.redelivery_delay = 50ms});
  send({"a1"});
  const WallTime first_sent = rig.loop.wall_time();
  {
    Taker taker(rig, {.address = "q"});
    taker.take();
    taker.settle_all(Outcome::kFailed);
  }
  rig.wait_for([&] { return rig.loop.wall_time() > first_sent; });
  send({"a2"});
  rig.wait_for([&] { return rig.status("q").depth == 1; });
  EXPECT_THAT(texts_of(rig.drain("q")), ElementsAre("a2"));
}

TEST_F(LastValue, ThePolicyCoversWhatIsQueuedAndLeavesNoRowsBehind) {
  change({.last_value_key = ""});
  send({"a1", "a2"});
  change({.last_value_key = "key"});
  rig.wait_for([&] { return rig.status("q").depth == 1; });
  rig.run_until_idle();
  EXPECT_EQ(rig.rows(Table::kState, "qz", "q{").size(), 1);
  rig.count([&](const auto& done) { rig->administration().remove("q", done); });
  EXPECT_THAT(rig.rows(Table::kState, "qz", "q{"), IsEmpty());
  EXPECT_THAT(rig.rows(Table::kState, "ql", "qm"), IsEmpty());
}

TEST_F(LastValue, ProducersThatWaitForTheIndexGoOnWhenThePolicyIsUndone) {
  change({.last_value_key = ""});
  send(Texts(20'000, "a1"));
  rig->administration().change_policy("q", {.last_value_key = "key"}, [] {});
  EXPECT_EQ(rig->publishing().room("q", {}, 1), 0);
  change({.last_value_key = ""});
  EXPECT_GT(rig->publishing().room("q", {}, 1), 0);
}

TEST_F(LastValue, AHigherPriorityInTheSameTransactionIsNotTakenForTheOlder) {
  Message urgent = keyed("a2");
  urgent.priority = 9;
  rig.commit({.messages = {keyed("a1"), urgent}});
  EXPECT_THAT(texts_of(rig.drain("q")), testing::Contains("a2"));
}

TEST_F(LastValue, KeysTakeNoMemoryAndTheIndexShrinksWithTheQueue) {
  const auto send_keys = [&](int from, int to) {
    Texts texts;
    for (int key = from; key < to; ++key) texts.push_back(fmt::format("{}k1", key));
    send(texts);
    rig.run_until_idle();
  };
  send_keys(0, 100);
  const std::uint64_t few = rig->memory().used();
  send_keys(0, 20'000);
  EXPECT_EQ(rig.status("q").depth, 20'000);
  EXPECT_LT(rig->memory().used(), few + 16 * kKiB);
  EXPECT_EQ(rig.drain("q").size(), 20'000);
  send_keys(0, 1);
  EXPECT_EQ(rig.rows(Table::kState, "qz", "q{").size(), 1);
}

TEST_F(LastValue, ReplacingInOneSubscriptionKeepsTheBodyForAnother) {
  rig.create("t::last", {.last_value_key = "key"}, AddressKind::kTopic);
  rig.create("t::all", {}, AddressKind::kTopic);
  send({"a1", "a2"}, "t");
  EXPECT_THAT(texts_of(rig.drain("t::last")), ElementsAre("a2"));
  EXPECT_THAT(texts_of(rig.drain("t::all")), ElementsAre("a1", "a2"));
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
}

TEST_F(LastValue, PoliciesThatChangeUnderAnyWorkLeaveNothingBehind) {
  rig.create("t::q2", {.ring_size = 5}, AddressKind::kTopic);
  rig->rules().set_divert("d", {"q", "t"});
  for (unsigned seed = 0; seed < 25; ++seed) {
    std::mt19937 dice(seed);
    const auto one_in = [&](unsigned n) { return dice() % n == 0; };
    std::list<Taker> takers;
    const auto leave = [&] {
      takers.front().settle_all(Outcome::kReleased);
      takers.pop_front();
    };
    for (int step = 0; step < 120; ++step) {
      const auto action = dice() % 16;
      if (action < 5) {
        Message message = keyed(fmt::format("{}{}", static_cast<char>('a' + dice() % 4), step), "q",
                                one_in(6) ? 50'000 : 0);
        message.priority = one_in(4) ? 9 : 4;
        if (one_in(6)) message.due_at = rig.loop.wall_time() + 2ms;
        if (one_in(6)) message.expires_at = rig.loop.wall_time() + 2ms;
        rig->publishing().publish(std::move(message), {}, [] {});
      } else if (action < 7) {
        rig->administration().change_policy("q",
                                            {.max_deliveries = 2,
                                             .redelivery_delay = one_in(3) ? 1ms : 0ms,
                                             .last_value_key = one_in(4) ? "" : "key",
                                             .ring_size = one_in(3) ? 3 : 0,
                                             .non_destructive = one_in(5),
                                             .exclusive = one_in(4)},
                                            [] {});
      } else if (action < 9) {
        takers
            .emplace_back(rig,
                          queues::ConsumeRequest{.address = "q", .priority = static_cast<int>(dice() % 3)})
            .add_credit(1 + dice() % 4);
      } else if (action < 12 && !takers.empty()) {
        takers.front().settle_all(static_cast<Outcome>(dice() % 4));
        if (one_in(2)) leave();
      } else if (action == 12 && one_in(3)) {
        rig->administration().purge("q", {}, [](std::uint64_t /*messages*/) {});
      } else if (action == 13 && one_in(3)) {
        takers.clear();
        rig.restart();
      } else {
        // One commit, which leaves reads and rounds half done.
        rig.count([&](const auto& done) { rig->when_committed([done] { done(0); }); });
      }
    }
    while (!takers.empty()) leave();
    change({.non_destructive = false});
    for (const char* name : {"q", "t::q2", "DLQ", "ExpiryQueue"}) {
      const Instant deadline = rig.loop.now() + 60s;
      while (rig->find(name) && rig.status(name).depth > 0 && rig.loop.now() < deadline) rig.drain(name);
      ASSERT_TRUE(!rig->find(name) || rig.status(name).bytes == 0) << seed << name;
    }
  }
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
  EXPECT_THAT(rig.rows(Table::kState, "qf", "qg"), IsEmpty());
}

TEST_F(LastValue, ItMatchesAModelThroughConsumersPurgesAndTakeovers) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 dice(seed);
    std::map<char, std::string> last;
    for (int step = 0, number = 0; step < 40; ++step) {
      const auto action = dice() % 10;
      if (action < 6) {
        queues::Transaction batch;
        for (auto left = 1 + dice() % 20; left > 0; --left) {
          const char key = static_cast<char>('a' + dice() % 26);
          batch.messages.push_back(
              keyed(last[key] = fmt::format("{}{}", key, ++number), "q", dice() % 8 == 0 ? 100'000 : 0));
        }
        rig.commit(std::move(batch));
      } else if (action < 8) {
        Taker taker(rig, {.address = "q"});
        for (const std::string& text : texts_of(taker.take(3))) {
          ASSERT_EQ(text, last[text.front()]) << seed;
          if (action == 6) last.erase(text.front());
        }
        taker.settle_all(action == 6 ? Outcome::kAccepted : Outcome::kReleased);
      } else if (action == 8) {
        rig.restart();
      } else if (dice() % 4 == 0) {
        rig.count([&](const auto& done) { rig->administration().purge("q", {}, done); });
        last.clear();
      }
    }
    Texts expected;
    for (const auto& [key, text] : last) expected.push_back(text);
    ASSERT_THAT(texts_of(rig.drain("q")), testing::UnorderedElementsAreArray(expected)) << seed;
    ASSERT_EQ(rig.status("q").bytes, 0) << seed;
  }
}

}  // namespace
}  // namespace baton::test
