#include <gmock/gmock.h>

#include "tests/broker/rig/rig.h"

// Browsing messages in each state, and acting on single ones.
namespace baton::test {
namespace {

using queues::Browsed;
using queues::MessageState;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<Browsed> browse_with(QueueRig& rig, const std::string& name,
                                 const queues::BrowseOptions& options = {},
                                 const queues::Selection& selection = {}) {
  std::optional<std::vector<Browsed>> found;
  rig->administration().browse(
      name, selection, [&](std::vector<Browsed> all) { found = std::move(all); }, options);
  rig.wait_for([&] { return found.has_value(); });
  return found.value();
}

Texts payloads_of(const std::vector<Browsed>& found) {
  Texts payloads;
  for (const Browsed& each : found) payloads.emplace_back(each.message->payload.view());
  return payloads;
}

queues::Selection just(const Browsed& browsed) {
  return {.limit = 1, .only = queues::MessagePlace::parse(browsed.place.text())};
}

std::uint64_t delete_one(QueueRig& rig, const std::string& name, const Browsed& browsed) {
  return rig.count([&](const auto& done) { rig->administration().purge(name, just(browsed), done); });
}

void schedule_all(QueueRig& rig, const std::string& address, const Texts& payloads, Duration delay) {
  const WallTime now = rig.loop.wall_time();
  for (const std::string& payload : payloads)
    rig->publishing().publish({.payload = payload, .address = address, .sent_at = now, .due_at = now + delay},
                              "", [] {});
}

void wait_until_all_are_due(QueueRig& rig) {
  rig.wait_for([&] { return rig.status("q").scheduled == 0; });
  rig.count([&](const auto& done) { rig->when_committed([done] { done(0); }); });
}

TEST(Inspecting, EachMessageIsInExactlyOneState) {
  QueueRig rig;
  rig.send("q", numbered(6));
  schedule_all(rig, "q", {"later"}, 2h);
  schedule_all(rig, "q", {"sooner"}, 1h);
  Taker first(rig, {.address = "q", .client = "ann", .id = "c-1.1"});
  Taker second(rig, {.address = "q", .id = "c-12.1"});
  first.take(2);
  second.take(1);

  EXPECT_THAT(payloads_of(browse_with(rig, "q")), ElementsAre("m3", "m4", "m5"));
  EXPECT_THAT(payloads_of(browse_with(rig, "q", {MessageState::kScheduled})), ElementsAre("sooner", "later"));
  const auto held = browse_with(rig, "q", {MessageState::kInFlight});
  ASSERT_THAT(payloads_of(held), ElementsAre("m0", "m1", "m2"));
  EXPECT_EQ(held[0].holder.value().client, "ann");
  EXPECT_THAT(payloads_of(browse_with(rig, "q", {MessageState::kInFlight, 0, "c-1"})),
              ElementsAre("m0", "m1"));
  EXPECT_THAT(payloads_of(browse_with(rig, "q", {MessageState::kInFlight, 0, "c-12.1"})), ElementsAre("m2"));
  EXPECT_EQ(rig.status("q").depth, 8);
}

TEST(Inspecting, OffsetAndSelectorHoldOverManyReadsOfSharedBodies) {
  QueueRig rig;
  for (const char* name : {"t::a", "t::b"}) rig.create(name, {}, AddressKind::kTopic);
  const Texts payloads = numbered(600, 20 * kKiB);
  rig.send("t", payloads, AddressKind::kTopic);
  schedule_all(rig, "t", payloads, 1h);
  Taker taker(rig, {.address = "t::a"});
  taker.take();

  for (const auto& [name, state] : {std::pair{"a", MessageState::kInFlight},
                                    {"a", MessageState::kScheduled},
                                    {"b", MessageState::kWaiting}}) {
    EXPECT_EQ(payloads_of(browse_with(rig, name, {state, 300}, {.limit = 200})),
              Texts(payloads.begin() + 300, payloads.begin() + 500));
    EXPECT_THAT(payloads_of(browse_with(rig, name, {state}, {"m599"})), ElementsAre(payloads.back()));
  }
}

TEST(Inspecting, DeletesOnlyThatMessageEvenWhenOthersAreGivenBackMeanwhile) {
  QueueRig rig;
  rig.send("q", numbered(5));
  const auto all = browse_with(rig, "q");
  Taker picky(rig, {.address = "q", .selector = "none"});
  picky.take();
  {
    Taker taker(rig, {.address = "q"});
    taker.take(2);
    EXPECT_EQ(delete_one(rig, "q", all[1]), 0);
    EXPECT_EQ(rig.count([&](const auto& done) {
      rig->administration().purge("q", just(all[3]), done);
      taker.settle_all(Outcome::kReleased);
    }),
              1);
  }
  EXPECT_EQ(delete_one(rig, "q", all[3]), 0);
  EXPECT_THAT(rig.drain("q"), ElementsAre("m0", "m1", "m2", "m4"));
}

TEST(Inspecting, APlaceOutlivesAFailoverButNotItsQueue) {
  QueueRig rig;
  rig.send("q", numbered(2));
  const auto old = browse_with(rig, "q");
  rig.restart();
  EXPECT_EQ(delete_one(rig, "q", old[0]), 1);

  rig.count([&](const auto& done) { rig->administration().remove("q", done); });
  rig.send("q", numbered(2));
  EXPECT_EQ(delete_one(rig, "q", old[1]), 0);
  EXPECT_THAT(browse_with(rig, "q", {}, just(old[1])), IsEmpty());
}

TEST(Inspecting, AScheduledMessageMovesWithItsTimeAndLeavesNoSharedBodyBehind) {
  QueueRig rig;
  for (const char* name : {"t::a", "t::b"}) rig.create(name, {}, AddressKind::kTopic);
  rig.create("aside");
  schedule_all(rig, "t", {"m"}, 1h);
  const Browsed message = browse_with(rig, "a", {MessageState::kScheduled}).at(0);
  EXPECT_EQ(delete_one(rig, "b", message), 0);
  EXPECT_EQ(
      rig.count([&](const auto& done) { rig->administration().move("a", "aside", just(message), done); }), 1);
  EXPECT_EQ(delete_one(rig, "b", browse_with(rig, "b", {MessageState::kScheduled}).at(0)), 1);

  rig.restart();
  EXPECT_EQ(rig.status("a").bytes + rig.status("b").bytes, 0);
  const Browsed moved = browse_with(rig, "aside", {MessageState::kScheduled}).at(0);
  EXPECT_EQ(moved.message->payload.view(), "m");
  EXPECT_EQ(moved.message->due_at, message.message->due_at);
  EXPECT_EQ(delete_one(rig, "aside", moved), 1);
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
}

TEST(Inspecting, AMessageThatIsDeletedAsItBecomesDueIsDeletedOrDeliveredButNotBoth) {
  QueueRig rig;
  const Texts payloads = numbered(300);
  for (int i = 0; i < std::ssize(payloads); ++i) schedule_all(rig, "q", {payloads[i]}, 100ms + i * 1ms);
  Texts seen;
  auto scheduled = browse_with(rig, "q", {MessageState::kScheduled});
  // From the last to the first, so that the deletions meet the rounds.
  std::ranges::reverse(scheduled);
  for (const auto& each : scheduled) {
    if (delete_one(rig, "q", each) == 1) seen.emplace_back(each.message->payload.view());
  }
  wait_until_all_are_due(rig);
  for (const std::string& payload : rig.drain("q")) seen.push_back(payload);
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(payloads));
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(Inspecting, AScheduledMessageCanBeDeletedWhileAFullDiskKeepsOthersFromBecomingDue) {
  QueueRig rig;
  schedule_all(rig, "q", {"later"}, 1h);
  // A message that is due by the time it is published is never scheduled.
  Texts sent;
  for (Duration delay = 1ms; rig.status("q").scheduled < 2; delay *= 2)
    schedule_all(rig, "q", {sent.emplace_back("due")}, delay);
  rig.store().spare_bytes = -static_cast<std::int64_t>(kGiB);
  const std::size_t scans = rig.store().message_scans.size();
  rig.wait_for([&] { return rig.store().message_scans.size() > scans; });
  const auto scheduled = browse_with(rig, "q", {MessageState::kScheduled});
  ASSERT_THAT(payloads_of(scheduled), ElementsAre("due", "later"));
  EXPECT_EQ(delete_one(rig, "q", scheduled[1]), 1);

  rig.store().spare_bytes = 1000 * kGiB;
  wait_until_all_are_due(rig);
  EXPECT_EQ(rig.drain("q"), sent);
}

TEST(Inspecting, ABrowseThatIsReadingEndsWithTheQueues) {
  QueueRig rig;
  rig.send("q", numbered(10));
  Taker(rig, {.address = "q"}).take();
  const auto caller = std::make_shared<int>();
  rig->administration().browse("q", {"none"}, [caller](const auto&) { FAIL(); }, {MessageState::kInFlight});
  rig.restart();
  EXPECT_EQ(caller.use_count(), 1);
}

TEST(Inspecting, APurgeAnswersTheDeletionsThatWaitForTheSchedule) {
  QueueRig rig;
  schedule_all(rig, "q", {"m"}, 1h);
  const Browsed message = browse_with(rig, "q", {MessageState::kScheduled}).at(0);
  EXPECT_EQ(rig.count([&](const auto& done) {
    rig->administration().purge("q", just(message), done);
    rig->administration().purge("q", {}, [](std::uint64_t /*purged*/) {});
  }),
            0);
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(Inspecting, APreparedTransactionTakesAMessageOffItsConsumer) {
  QueueRig rig;
  rig.send("q", numbered(1));
  Taker taker(rig, {.address = "q"});
  taker.take();
  ASSERT_EQ(taker.feed->holding().messages, 1);
  rig.count([&](const auto& done) {
    rig->preparing().prepare({"x"}, {.settlements = {{taker.held[0].receipt, Outcome::kAccepted}}},
                             [done](const Refused*) { done(0); });
  });
  EXPECT_EQ(taker.feed->holding().messages, 0);
  EXPECT_FALSE(browse_with(rig, "q", {MessageState::kInFlight}).at(0).holder);
}

}  // namespace
}  // namespace baton::test
