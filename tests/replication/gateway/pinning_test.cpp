#include "replication/gateway/pinning.h"

#include <gmock/gmock.h>

#include <set>

namespace baton::gateway {
namespace {

using testing::ElementsAre;

template <typename Action>
std::vector<Action> all_of_kind(const Pinning::Actions& actions) {
  std::vector<Action> found;
  for (const auto& action : actions) {
    if (const auto* each = std::get_if<Action>(&action)) found.push_back(*each);
  }
  return found;
}

template <typename Action>
std::vector<std::size_t> who(const Pinning::Actions& actions) {
  std::vector<std::size_t> dispatchers;
  for (const Action& action : all_of_kind<Action>(actions)) dispatchers.push_back(action.dispatcher);
  return dispatchers;
}

Pinning::Dial first_dial(const Pinning::Actions& actions) {
  return all_of_kind<Pinning::Dial>(actions).at(0);
}

class PinningTest : public testing::Test {
 protected:
  // Commits what the actions store.
  Pinning::Actions stored(Pinning::Actions actions) {
    for (std::size_t i = all_of_kind<Pinning::StorePins>(actions).size(); i > 0; --i) pinning.on_stored();
    return actions;
  }

  void connect_all() {
    stored(pinning.start(now));
    for (std::size_t i = 0; i < 3; ++i) stored(pinning.on_connected(i, live, now));
    now += 1min;
  }

  const net::Identity live{"east", "a", MemberId::random(), JournalId::random()};
  const net::Identity its_backup{"east", "b", MemberId::random(), live.journal_id};
  const net::Identity stranger{"", "c", MemberId::random(), JournalId::random()};
  const net::Identity copy{"", "d", MemberId::random(), live.journal_id};
  Instant now = Instant() + 1h;
  Pinning pinning{3, Pins(1), 7};
};

TEST_F(PinningTest, TheFirstDialsAloneAndTheOthersThenExpectItsMember) {
  const auto start = stored(pinning.start(now));
  EXPECT_THAT(who<Pinning::Dial>(start), ElementsAre(0));
  EXPECT_FALSE(first_dial(start).expected.journal_id || first_dial(start).expected.member_id);

  const auto pinned = pinning.on_connected(0, live, now);
  EXPECT_THAT(who<Pinning::Dial>(pinned), ElementsAre(1, 2));
  EXPECT_EQ(first_dial(pinned).expected.member_id, live.member_id);
  EXPECT_EQ(first_dial(pinned).delay, 0ms);
}

TEST_F(PinningTest, NothingIsSentBeforeThePinIsCommitted) {
  stored(pinning.start(now));
  const auto pinned = pinning.on_connected(0, live, now);
  stored(pinning.on_connected(1, live, now));
  EXPECT_FALSE(pinning.may_send(0) || pinning.may_send(1));
  stored(pinned);
  EXPECT_TRUE(pinning.may_send(0) && pinning.may_send(1));
  EXPECT_FALSE(pinning.may_send(2));
}

TEST_F(PinningTest, ADispatcherThatMissesKeepsTryingWithJitterAndSaysWhomItMet) {
  stored(pinning.start(now));
  stored(pinning.on_connected(0, live, now));
  std::set<Duration> delays;
  for (int miss = 0; miss < 5000; ++miss) {
    const auto dial = first_dial(pinning.on_failed(1, "wrong", miss % 2 == 0 ? stranger : its_backup, now));
    ASSERT_EQ(dial.expected.member_id, live.member_id);
    if (miss > 20) delays.insert(dial.delay);
  }
  EXPECT_GT(delays.size(), 100U);
  EXPECT_GE(*delays.begin(), 500ms);
  EXPECT_LE(*delays.rbegin(), 1s);
  EXPECT_EQ(pinning.states()[1].met.size(), 2U);
  EXPECT_TRUE(pinning.may_send(0));
}

TEST_F(PinningTest, OneLossStopsAllAndTheyMoveTogetherWithinTheJournal) {
  connect_all();
  const auto lost = pinning.on_lost(2, "reset", now);
  EXPECT_THAT(who<Pinning::Disconnect>(lost), ElementsAre(0, 1, 2));
  EXPECT_THAT(who<Pinning::Dial>(lost), ElementsAre(0));
  EXPECT_EQ(first_dial(lost).expected.journal_id, live.journal_id);
  EXPECT_FALSE(first_dial(lost).expected.member_id);
  EXPECT_EQ(first_dial(lost).delay, 0ms);
  EXPECT_EQ(first_dial(pinning.on_failed(0, "wrong", stranger, now + 1000h)).expected.journal_id,
            live.journal_id);
  EXPECT_EQ(first_dial(pinning.on_connected(0, its_backup, now)).expected.member_id, its_backup.member_id);
}

TEST_F(PinningTest, AReceiverThatDropsEachLinkIsDialledMoreAndMoreSlowly) {
  connect_all();
  Duration delay{};
  for (int round = 0; round < 20; ++round) {
    delay = first_dial(pinning.on_lost(0, "refused", now)).delay;
    stored(pinning.on_connected(0, live, now));
  }
  EXPECT_GE(delay, 500ms);
}

TEST_F(PinningTest, RepinForgetsTheJournalDurably) {
  connect_all();
  const auto repinned = pinning.repin(now);
  EXPECT_THAT(who<Pinning::Disconnect>(repinned), ElementsAre(0, 1, 2));
  EXPECT_FALSE(first_dial(repinned).expected.journal_id);
  EXPECT_EQ(all_of_kind<Pinning::StorePins>(repinned).size(), 1U);
  EXPECT_EQ(pinning.pins(), Pins(1));
}

TEST_F(PinningTest, RepinAfterCountsFromTheLossOrFromWhenItWasSet) {
  pinning.set_repin_after(30s, now);
  connect_all();
  stored(pinning.on_lost(0, "reset", now));
  const auto keeps_journal = [&](Duration later) {
    return first_dial(pinning.on_failed(0, "refused", {}, now + later)).expected.journal_id.has_value();
  };
  EXPECT_TRUE(keeps_journal(29s));
  EXPECT_FALSE(keeps_journal(30s));
  pinning.set_repin_after(0s, now + 31s);
  EXPECT_TRUE(keeps_journal(60s));
  pinning.set_repin_after(30s, now + 60s);
  EXPECT_TRUE(keeps_journal(89s));
  EXPECT_FALSE(keeps_journal(90s));
}

TEST_F(PinningTest, WithoutPinningAllStartAtOnceAndEachKeepsToItsJournal) {
  pinning = Pinning(2, Pins(2), 7);
  EXPECT_THAT(who<Pinning::Dial>(stored(pinning.start(now))), ElementsAre(0, 1));
  stored(pinning.on_connected(0, live, now));
  stored(pinning.on_connected(1, stranger, now));
  const auto lost = pinning.on_lost(1, "reset", now);
  EXPECT_THAT(who<Pinning::Disconnect>(lost), ElementsAre(1));
  EXPECT_EQ(first_dial(lost).expected.journal_id, stranger.journal_id);
  EXPECT_TRUE(pinning.may_send(0));
}

TEST_F(PinningTest, TakesACopyThatAloneHasAnsweredForAWhileUnlessBatchesAreInDoubt) {
  connect_all();
  EXPECT_TRUE(first_dial(pinning.on_lost(0, "closed", now)).only_copy);
  now += 1h;
  EXPECT_TRUE(first_dial(pinning.on_met_copy(0, copy, false, now)).only_copy);
  now += Pinning::kWaitBeforeCopy;
  EXPECT_TRUE(first_dial(pinning.on_met_copy(0, copy, true, now)).only_copy);
  const Pinning::Dial any = first_dial(pinning.on_met_copy(0, copy, false, now));
  EXPECT_FALSE(any.only_copy);
  EXPECT_EQ(any.expected.journal_id, live.journal_id);
  stored(pinning.on_connected(0, copy, now));
  EXPECT_FALSE(pinning.pins().front()->has_copy);
}

TEST_F(PinningTest, NeverTakesACopyThatItHasSeenBesideThePinnedOne) {
  connect_all();
  stored(pinning.on_lost(0, "closed", now));
  stored(pinning.on_met_copy(0, copy, false, now));
  stored(pinning.on_connected(0, live, now));
  stored(pinning.on_lost(0, "closed", now));
  stored(pinning.on_met_copy(0, copy, false, now));
  EXPECT_TRUE(first_dial(pinning.on_met_copy(0, copy, false, now + 1h)).only_copy);
  EXPECT_FALSE(first_dial(pinning.repin(now)).only_copy);
}

TEST_F(PinningTest, AnotherMemberOfThePinnedGroupIsNoCopy) {
  stored(pinning.start(now));
  stored(pinning.on_connected(0, live, now));
  for (const net::Identity& met : {its_backup, stranger}) stored(pinning.on_failed(1, "wrong", met, now));
  EXPECT_FALSE(pinning.pins().front()->has_copy);
  stored(pinning.on_failed(1, "wrong", copy, now));
  EXPECT_TRUE(pinning.pins().front()->has_copy);
}

}  // namespace
}  // namespace baton::gateway
