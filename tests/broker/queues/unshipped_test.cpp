#include "broker/queues/unshipped.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "base/parse.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Each level stores messages in its own ways, and so does each size of payload.
class UnshippedTest : public testing::TestWithParam<std::tuple<FeatureLevel, std::size_t>> {
 protected:
  UnshippedTest() {
    rig.create("q");
    rig.create("other");
    rig.create("delaying", {.redelivery_delay = 1h});
    for (const char* name : {"t::a", "t::b", "t::c"}) rig.create(name, {}, AddressKind::kTopic);
  }

  // The common prefix ends here.
  void diverge() {
    rig.run_until_idle();
    rig.store().on_append = [this](const Changes& changes) { finder_.add_entry(changes); };
  }

  static Message message(const std::string& address, std::string name) {
    name.resize(std::get<1>(GetParam()), '.');
    return {.payload = std::move(name), .address = address};
  }
  static std::string name_in(const Message& stored) { return split(stored.payload, '.').front(); }

  void send(const std::string& address, const std::string& name, std::optional<Duration> delay = {}) {
    Message sent = message(address, name);
    if (delay) sent.due_at = rig.loop.wall_time() + *delay;
    rig.send(std::move(sent));
  }

  void settle_all(const std::string& address, Outcome outcome) {
    Taker taker(rig, {.address = address});
    taker.take();
    taker.settle_all(outcome);
    rig.run_until_idle();
  }

  std::uint64_t move(const std::string& from, const std::string& to, std::uint64_t limit = 1000) {
    return rig.count([&](auto done) { rig->administration().move(from, to, {.limit = limit}, done); });
  }
  std::uint64_t retry(const std::string& name) {
    return rig.count([&](auto done) { rig->administration().retry(name, {}, done); });
  }

  Texts unshipped() {
    std::map<std::string, std::string> rows;
    for (Row& row : rig.rows(Table::kMessages)) rows[row.key] = std::move(row.value);
    Texts names;
    const auto read = [&](const std::string& key) { return std::optional(rows.at(key)); };
    const std::uint64_t unreadable = finder_.visit(read, [&](const Message& found) {
      EXPECT_EQ(found.payload.size(), std::get<1>(GetParam()));
      names.push_back(name_in(found));
      return true;
    });
    EXPECT_EQ(unreadable, 0);
    return names;
  }

 private:
  queues::Unshipped finder_;

 protected:
  QueueRig rig{{}, nullptr, false, std::get<0>(GetParam())};
};

TEST_P(UnshippedTest, AreTheLaterMessagesThatWereNotConsumedInTheOrderOfSending) {
  send("q", "shipped");
  diverge();
  send("other", "consumed");
  rig.drain("other");
  send("other", "purged");
  rig.count([&](auto done) { rig->administration().purge("other", {}, done); });
  send("other", "1");
  send("q", "2", 1h);
  send("q", "3");
  EXPECT_THAT(unshipped(), ElementsAre("1", "2", "3"));
}

TEST_P(UnshippedTest, AMessageStaysWhatItWasThroughEveryKindOfMove) {
  send("q", "shipped");
  diverge();
  send("q", "new");
  settle_all("q", Outcome::kRejected);
  EXPECT_THAT(unshipped(), ElementsAre("new"));
  ASSERT_EQ(retry("DLQ"), 2);
  EXPECT_THAT(unshipped(), ElementsAre("new"));
  rig->administration().change_policy("q", {.time_to_live = 1ms}, [] {});
  rig.wait_for([&] { return rig.status("q").depth == 0; });
  ASSERT_EQ(move("ExpiryQueue", "delaying"), 2);
  settle_all("delaying", Outcome::kFailed);
  ASSERT_EQ(rig.status("delaying").scheduled, 2);
  EXPECT_THAT(unshipped(), ElementsAre("new"));
}

TEST_P(UnshippedTest, BecomingDueIsAMove) {
  rig.create("brief", {.redelivery_delay = 1ms});
  send("brief", "shipped");
  diverge();
  send("brief", "new");
  settle_all("brief", Outcome::kFailed);
  send("brief", "scheduled", 20ms);
  rig.wait_for([&] { return rig.status("brief").scheduled == 0; });
  EXPECT_THAT(unshipped(), ElementsAre("new", "scheduled"));
}

TEST_P(UnshippedTest, ASendThatFollowsAnAcknowledgementInOneEntryIsNoMove) {
  send("q", "shipped");
  diverge();
  Taker taker(rig, {.address = "q"});
  taker.take();
  taker.settle_all(Outcome::kAccepted);
  send("other", "new");
  EXPECT_THAT(unshipped(), ElementsAre("new"));
}

TEST_P(UnshippedTest, ATransactionCountsFromItsCommit) {
  queues::Transaction transaction{.messages = {message("q", "1"), message("t", "2")}};
  transaction.messages[0].sent_at = from_millis(1);
  send("q", "shipped");
  diverge();
  ASSERT_FALSE(rig.commit(std::move(transaction)));
  EXPECT_THAT(unshipped(), ElementsAre("1", "2"));
}

TEST_P(UnshippedTest, AMessageCountsOnceWhileAnySubscriptionOrBacklogHasIt) {
  rig->backlogs().set_backlog("far", {.addresses = {"#"}});
  rig->backlogs().set_backlog("further", {.addresses = {"#"}});
  send("t", "shipped");
  diverge();
  send("t", "now");
  send("t", "later", 1h);
  EXPECT_THAT(unshipped(), ElementsAre("now", "later"));
  settle_all("t::a", Outcome::kAccepted);
  settle_all("t::b", Outcome::kRejected);
  EXPECT_THAT(unshipped(), ElementsAre("now", "later"));
  rig.drain("t::c");
  rig.drain("DLQ");
  EXPECT_THAT(unshipped(), ElementsAre("now", "later"));
  rig->backlogs().remove_backlog("far");
  rig->backlogs().remove_backlog("further");
  rig.wait_for([&] { return unshipped() == Texts{"later"}; });
}

TEST_P(UnshippedTest, EqualMessagesInOneEntryAreNotTakenForCopies) {
  rig->backlogs().set_backlog("far", {.addresses = {"#"}});
  diverge();
  Message later = message("t", "later");
  later.due_at = rig.loop.wall_time() + 1h;
  ASSERT_FALSE(rig.commit({.messages = {message("q", "q"), message("q", "q"), message("t", "t"),
                                        message("t", "t"), later, later}}));
  EXPECT_THAT(unshipped(), ElementsAre("q", "q", "t", "t", "later", "later"));
}

TEST_P(UnshippedTest, AParkedMessageIsStoredOnceThoughARetryCopiesIt) {
  Message parked = message("t", "shipped");
  parked.kind = AddressKind::kTopic;
  rig->backlogs().park("parked", parked);
  diverge();
  parked.payload = message("t", "new").payload;
  rig->backlogs().park("parked", parked);
  ASSERT_EQ(retry("parked"), 2);
  EXPECT_THAT(unshipped(), ElementsAre("new"));
  for (const char* name : {"t::a", "t::b", "t::c"}) rig.drain(name);
  EXPECT_THAT(unshipped(), IsEmpty());
}

TEST_P(UnshippedTest, AgreesWithWhatTheQueuesHoldAfterRandomWork) {
  const Texts names{"q", "other", "DLQ", "t::a", "t::b", "t::c"};
  rig.create("DLQ");
  std::minstd_rand random(7);
  constexpr int kFirstUnshipped = 1100;
  for (int step = 1000; step < 1300; ++step) {
    if (step == kFirstUnshipped) diverge();
    const std::string& name = names[random() % names.size()];
    const auto choice = random() % 8;
    if (choice < 4) {
      // It does not wait, so that several steps share an entry.
      rig->publishing().publish(message(choice < 2 ? "t" : "q", std::to_string(step)), {}, [] {});
    } else if (choice < 6) {
      Taker taker(rig, {.address = name});
      taker.take(2);
      taker.settle_all(choice == 4 ? Outcome::kAccepted : Outcome::kRejected);
    } else if (choice == 6 && name != "other") {
      move(name, "other", 2);
    } else {
      retry("DLQ");
    }
  }
  const Texts found = unshipped();
  std::set<std::string> held;
  for (const std::string& name : names) {
    for (const std::string& payload : rig.drain(name)) held.insert(split(payload, '.').front());
  }
  EXPECT_LT(std::stoi(*held.begin()), kFirstUnshipped);
  EXPECT_EQ(found, Texts(held.lower_bound(std::to_string(kFirstUnshipped)), held.end()));
}

INSTANTIATE_TEST_SUITE_P(Stored, UnshippedTest,
                         testing::Combine(testing::Values(FeatureLevel::k1, FeatureLevel::k2),
                                          testing::Values(std::size_t{20}, std::size_t{40 * kKiB})));

}  // namespace
}  // namespace baton::test
