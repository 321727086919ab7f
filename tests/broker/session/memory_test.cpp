#include <gmock/gmock.h>

#include <list>

#include "tests/broker/session/app.h"

namespace baton::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::uint64_t kBudget = 16 * kMiB;

class SessionMemory : public ::testing::Test {
 protected:
  // Waits, and checks the budget at every look.
  void wait_for(const std::function<bool()>& condition) {
    rig.wait_for([&] {
      most_used = std::max(most_used, rig->memory().used());
      return condition();
    });
    EXPECT_LE(most_used, kBudget);
  }

  SessionRig rig{{.limits = {.max_memory = kBudget}}};
  std::list<App> apps;
  std::uint64_t most_used = 0;
};

TEST_F(SessionMemory, WhatCanNeverFitIsRefusedWithTheSettingsName) {
  App large(rig);
  large.send("q", sections_of(kBudget / 4));
  App transacted(rig);
  const auto transaction = transacted.client.transactions().begin();
  for (int i = 0; i < 100; ++i) transacted.send("q", sections_of(50'000), transaction);
  transacted.commit(transaction);

  wait_for([&] { return large.has_sent_all() && transacted.refusals.size() == 2; });
  EXPECT_THAT(large.refusals, ElementsAre(HasSubstr("limits.max_memory")));
  EXPECT_THAT(transacted.refusals, ::testing::Each(HasSubstr("limits.max_memory")));
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST_F(SessionMemory, TenTimesTheBudgetInLargeMessagesAndTransactionsAllGetsThrough) {
  constexpr int kApps = 50;
  rig.hold_commits();
  for (int i = 0; i < kApps; ++i) {
    App& app = apps.emplace_back(rig);
    if (i % 2 == 0) {
      app.send("q", sections_of(3500 * kKiB));
      continue;
    }
    const auto transaction = app.client.transactions().begin();
    for (int message = 0; message < 7; ++message) app.send("q", sections_of(500 * kKiB), transaction);
    app.commit(transaction);
  }
  wait_for([&] { return rig.clients.statistics().waiting_for_memory > 0; });
  rig.log().go_alone();

  wait_for([&] { return rig.status("q").depth == kApps / 2 * 8; });
  for (const App& app : apps) EXPECT_THAT(app.refusals, ElementsAre());
}

TEST_F(SessionMemory, ClientsThatStopHalfwayLoseWhatTheyHoldAndSmallOnesGoOnMeanwhile) {
  App& partly = apps.emplace_back(rig);
  partly.send("q", sections_of(2800 * kKiB), std::nullopt, false);
  App& open = apps.emplace_back(rig);
  const auto transaction = open.client.transactions().begin();
  open.send("q", sections_of(3500 * kKiB), transaction);
  wait_for([&] { return open.accepted == 1; });

  App& waiting = apps.emplace_back(rig);
  waiting.send("q", sections_of(3 * kMiB));
  App& small = apps.emplace_back(rig);
  const auto small_transaction = small.client.transactions().begin();
  small.send("q", sections_of(1000), small_transaction);
  small.commit(small_transaction);
  wait_for([&] { return small.committed == 1; });
  EXPECT_EQ(rig.clients.statistics().memory_evictions, 0);

  wait_for([&] { return waiting.accepted == 1; });
  open.commit(transaction);
  wait_for([&] { return !open.refusals.empty(); });
  EXPECT_THAT(open.refusals, ElementsAre(HasSubstr("limits.max_memory")));
  EXPECT_EQ(rig.status("q").depth, 2);
}

TEST_F(SessionMemory, ConnectionsAndDefinitionsAtTheirLimitsStopNeitherLargeMessagesNorReads) {
  const Reservation lasting = rig->memory().reserve_lasting(kBudget / 16 * 10);
  App& app = apps.emplace_back(rig);
  app.send("q", sections_of(3500 * kKiB));
  wait_for([&] { return app.accepted == 1; });
  EXPECT_EQ(rig.drain("q").size(), 1);
  EXPECT_EQ(rig.clients.statistics().memory_evictions, 0);
}

TEST_F(SessionMemory, AMessageThatCannotFitBesideMemoryThatNeverComesBackIsRefused) {
  const Reservation of_gateways = rig->memory().reserve(kBudget / 2);
  rig.send("stored", {"a"});
  App& app = apps.emplace_back(rig);
  app.send("q", sections_of(3800 * kKiB));
  wait_for([&] { return rig.clients.statistics().waiting_for_memory > 0; });

  EXPECT_EQ(rig.drain("stored"), Texts{"a"});
  EXPECT_THAT(app.refusals, ElementsAre(HasSubstr("limits.max_memory")));
}

TEST_F(SessionMemory, AConsumerThatStopsReadingIsClosedOnceOthersWait) {
  App& stalled = apps.emplace_back(rig);
  std::optional<Inbox> inbox(std::in_place, stalled, session::SubscribeRequest{.address = "q"});
  App& producer = apps.emplace_back(rig);
  for (int i = 0; i < 5; ++i) producer.send("q", sections_of(3500 * kKiB));
  wait_for([&] { return inbox->got.size() == 3; });
  inbox->consumer->note_piece_sent(true);

  rig.wait_for([&] { return !stalled.refusals.empty(); });
  EXPECT_THAT(stalled.refusals, Contains(HasSubstr("stopped reading")));
  inbox.reset();
  rig.wait_for([&] { return producer.accepted == 5; });
}

TEST_F(SessionMemory, ConnectionsAreRefusedBeforeTheyFillTheBudgetAndGiveItAllBack) {
  std::optional<Why> refusal;
  while (!refusal && apps.size() < 10'000) refusal = refusal_of([&] { apps.emplace_back(rig); });

  EXPECT_EQ(refusal, Why::kLimit);
  EXPECT_LE(rig->memory().used(), kBudget / 4);
  apps.clear();
  EXPECT_EQ(rig->memory().used(), 0);
}

TEST_F(SessionMemory, ATransactionRemembersALimitedNumberOfAcquiringConsumers) {
  App& app = apps.emplace_back(rig);
  const auto transaction = app.client.transactions().begin();
  std::optional<Why> refusal;
  for (std::uint64_t i = 0; i < kBudget / 4 / 256 + 2 && !refusal; ++i) {
    const Inbox inbox(app, {.address = "q"});
    refusal = refusal_of([&] { inbox.consumer->acquire_in(transaction); });
  }
  EXPECT_EQ(refusal, Why::kLimit);
}

TEST_F(SessionMemory, ADoomedTransactionThatIsFullKeepsNothingOfFurtherSettlements) {
  constexpr std::size_t kMessages = 300;
  rig.send("q", Texts(kMessages, sections_of(10)));
  App& app = apps.emplace_back(rig);
  const Inbox inbox(app, {.address = "q"});
  wait_for([&] { return inbox.got.size() == kMessages; });
  const auto transaction = app.client.transactions().begin();
  app.client.transactions().doom(transaction, "a test");

  std::size_t answered = 0;
  for (session::Tag tag = 0; tag < kMessages; ++tag)
    inbox.consumer->settle(tag, {.transaction = transaction}, [&answered] { ++answered; });

  EXPECT_EQ(answered, kMessages - 256);
  app.client.transactions().roll_back(transaction);
  EXPECT_EQ(answered, kMessages);
}

}  // namespace
}  // namespace baton::test
