#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/log.h"
#include "replication/gateway/known_branches.h"
#include "tests/replication/gateway/scripted_site.h"

namespace baton::gateway {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class CopiesTest : public testing::Test {
 protected:
  void SetUp() override {
    log::set_level(log::Level::kError);
    hub.start();
    one.create_gateway({&hub});
  }
  void TearDown() override { log::set_level(log::Level::kInfo); }

  void await(const std::function<bool()>& condition) { ASSERT_TRUE(loop.run_until(condition, 60s)); }
  void drain(const ScriptedSite& site) {
    await([&] { return site.directory.backlog.empty(); });
  }
  void await_reason(const ScriptedSite& site, const std::string& part) {
    EXPECT_TRUE(
        loop.run_until([&] { return site.sender->status().reason.find(part) != std::string::npos; }, 60s))
        << site.sender->status().reason;
  }

  static void start_copy(ScriptedSite& site, const ScriptedSite& original) {
    site.directory = original.directory;
    site.behind_address = original.behind_address;
    site.start();
  }

  // The hub applies it, and the sender does not hear so.
  void leave_in_doubt(const std::string& body) {
    await_reason(one, "Every dispatcher");
    hub.loses_answers = true;
    one.publish(body);
    await([&] { return std::ranges::count(hub.directory.received, body) > 0; });
    hub.cut_links();
    hub.loses_answers = false;
  }

  net::EventLoop loop;
  ScriptedSite hub{loop};
  ScriptedSite one{loop};
  ScriptedSite two{loop};
};

TEST_F(CopiesTest, WhatTwoCopiesShareArrivesOnceAndSoDoesWhatEachStoresLater) {
  one.publish("a shared");
  start_copy(two, one);
  two.publish("a two");
  one.publish("a one");
  drain(one);
  drain(two);
  EXPECT_THAT(hub.directory.received, UnorderedElementsAre("a shared", "a one", "a two"));
}

TEST_F(CopiesTest, ARestoreRepeatsNothingAndItsNewMessagesArriveUnderUsedSequences) {
  one.publish("a1");
  one.start();
  one.publish("a2");
  const ScriptedSite::Directory backup = one.directory;
  one.publish("a3");
  drain(one);

  one.directory = backup;
  one.directory.journal.marks.member_id = MemberId::random();
  one.start();
  one.publish("a4");
  drain(one);
  EXPECT_THAT(hub.directory.received, ElementsAre("a1", "a2", "a3", "a4"));
}

TEST_F(CopiesTest, ADetachRepeatsNoBatchInDoubt) {
  leave_in_doubt("a1");
  one.directory.journal.journal_id = JournalId::random();
  one.start();
  one.publish("a2");
  drain(one);
  EXPECT_THAT(hub.directory.received, ElementsAre("a1", "a2"));
}

TEST_F(CopiesTest, ASiteSendsToItsCopyButNotToItself) {
  one.behind_address = {&two};
  start_copy(two, one);
  one.publish("one");
  two.publish("two");
  drain(one);
  await_reason(two, "baton gateway update up --receiver");
  two.behind_address = {&one};
  drain(two);
  EXPECT_THAT(one.directory.received, ElementsAre("two"));
  EXPECT_THAT(two.directory.received, ElementsAre("one"));
}

TEST_F(CopiesTest, WhatTheFirstReleaseStoredReachesACopyOnceThatIsDetached) {
  one.publish("old");
  two.directory.journal = one.directory.journal;
  two.start();
  one.behind_address = {&two};
  one.directory.sender->branches = {{BranchId::random()}};
  one.start();
  await_reason(one, "baton journal detach");
  one.directory.journal.journal_id = JournalId::random();
  one.start();
  drain(one);
  EXPECT_THAT(two.directory.received, ElementsAre("old"));
}

TEST_F(CopiesTest, WhatTheFirstReleaseStoredInTwoCopiesIsParkedInsteadOfDropped) {
  start_copy(two, one);
  two.directory.journal.marks.member_id = MemberId::random();
  two.start();
  const Branch shared{BranchId::random()};
  for (ScriptedSite* site : {&one, &two}) {
    site->publish(site == &one ? "a one" : "a two");
    site->directory.sender->branches = {shared};
    site->start();
    drain(*site);
  }
  EXPECT_THAT(hub.directory.received, ElementsAre("a one"));
  EXPECT_THAT(hub.directory.parked, ElementsAre("a two"));
}

TEST_F(CopiesTest, WhatTheFirstReleaseStoredIsNeitherRepeatedNorParkedAfterARestore) {
  one.publish("old");
  one.directory.sender->branches = {{BranchId::random()}};
  const ScriptedSite::Directory backup = one.directory;
  one.start();
  drain(one);
  one.directory = backup;
  one.directory.journal.marks.member_id = MemberId::random();
  one.start();
  drain(one);
  EXPECT_THAT(hub.directory.received, ElementsAre("old"));
  EXPECT_THAT(hub.directory.parked, IsEmpty());
}

TEST_F(CopiesTest, WhatTheFirstReleaseStoredIsNotRepeatedAfterADetach) {
  one.publish("old");
  one.directory.sender->branches = {{BranchId::random()}};
  one.start();
  const ScriptedSite::Directory backup = one.directory;
  drain(one);
  one.directory = backup;
  one.directory.journal.marks.member_id = MemberId::random();
  one.directory.journal.journal_id = JournalId::random();
  one.start();
  drain(one);
  EXPECT_THAT(hub.directory.received, ElementsAre("old"));
  EXPECT_THAT(hub.directory.parked, IsEmpty());
}

TEST_F(CopiesTest, WhatTheFirstReleaseStoredInTwoCopiesWithOneFingerprintIsParkedIfEitherIsDetached) {
  start_copy(two, one);
  for (const ScriptedSite* detached : {&one, &two}) {
    hub.directory.received.clear();
    hub.directory.parked.clear();
    const Branch shared{BranchId::random()};
    const JournalId journal_id = JournalId::random();
    for (ScriptedSite* site : {&one, &two}) {
      site->publish(site == &one ? "a one" : "a two");
      site->directory.journal.journal_id = journal_id;
      site->directory.sender->branches = {shared};
      site->start();
      if (site == detached) site->directory.journal.journal_id = JournalId::random();
      site->start();
      drain(*site);
      hub.start();  // It reads its marks anew.
    }
    EXPECT_THAT(hub.directory.received, ElementsAre("a one"));
    EXPECT_THAT(hub.directory.parked, ElementsAre("a two"));
  }
}

TEST_F(CopiesTest, ASenderKeepsToOneOfTwoCopiesBehindItsAddress) {
  start_copy(two, hub);  // With the same member ID.
  one.behind_address = {&hub, &two};
  std::vector<std::string> sent;
  for (int round = 0; round < 4; ++round) {
    for (const char* lane : {"a", "b"}) one.publish(sent.emplace_back(lane + std::to_string(round)));
    drain(one);
    round % 2 == 0 ? hub.start() : one.start();
  }
  EXPECT_THAT(hub.directory.received, testing::UnorderedElementsAreArray(sent));
  EXPECT_THAT(two.directory.received, IsEmpty());
  EXPECT_TRUE(one.directory.sender->pins.front()->has_copy);
}

TEST_F(CopiesTest, ACopyThatWasMadeWhileTheReceiverRanGetsNothingUntilARepin) {
  for (const bool rejoined : {false, true}) {
    hub.directory.received.clear();
    one.behind_address = {&hub};
    one.sender->repin({});
    await_reason(one, "Every dispatcher");
    start_copy(two, hub);
    if (rejoined) {
      two.directory.journal.marks.member_id = MemberId::random();
    } else {
      one.publish("acknowledged");  // Only this tells the two apart.
      drain(one);
    }
    leave_in_doubt("in doubt");
    one.behind_address = {&two};
    await_reason(one, "another copy of that journal");
    EXPECT_THAT(one.sender->status().reason, testing::HasSubstr("baton gateway repin up"));
    EXPECT_THAT(two.directory.received, IsEmpty());
    one.sender->repin({});
    drain(one);
    EXPECT_THAT(two.directory.received, ElementsAre("in doubt"));
  }
}

TEST_F(CopiesTest, ABacklogFromBeforeWhatTheReceiverRemembersWaitsForARepin) {
  one.sender->repin({});  // It covers nothing that waits later.
  one.publish("a1");
  const ScriptedSite::Directory backup = one.directory;
  drain(one);
  const Branch first = backup.sender->branches.front();
  await([&] { return loop.wall_time() > first.began + 1ms; });

  // The rows of as many later starts as the receiver keeps.
  Changes changes;
  for (std::size_t i = 1; i < KnownBranches::kMaxBranches; ++i)
    KnownBranches(*first.journal_id, "up").note({BranchId::random()}, loop.wall_time() + 1h, {}, changes);
  changes.for_each([&](const Change& row) { hub.directory.rows[std::string(row.key)] = row.value; });
  const std::size_t rows_at_the_limit = hub.directory.rows.size();
  for (const char* body : {"a2", "a3", "a4"}) {
    one.start();
    one.publish(body);
    drain(one);
  }
  EXPECT_EQ(hub.directory.rows.size(), rows_at_the_limit + 1) << "the one that says how far it has forgotten";

  one.directory = backup;
  one.start();
  await_reason(one, "`baton gateway repin up` sends them all the same");
  EXPECT_THAT(hub.directory.received, ElementsAre("a1", "a2", "a3", "a4"));
  one.sender->repin({});
  drain(one);
  EXPECT_EQ(hub.directory.received.back(), "a1");
}

TEST_F(CopiesTest, EachMessageArrivesOnceHoweverSitesAreCopiedRestoredAndRestarted) {
  ScriptedSite three(loop);
  start_copy(two, one);
  start_copy(three, one);
  const std::array sites{&one, &two, &three};
  std::vector<ScriptedSite::Directory> backups{one.directory};
  std::vector<std::string> sent;
  std::minstd_rand random(14);
  const auto back_up = [&](const ScriptedSite& site) { backups.push_back(site.directory); };

  for (int step = 0; step < 3000; ++step) {
    ScriptedSite& site = *sites.at(random() % sites.size());
    const auto dice = random() % 100;
    if (dice < 3) {
      site.start();
    } else if (dice < 5) {
      back_up(site);
    } else if (dice < 7) {
      back_up(site);  // So that what only this site has is sent in the end.
      site.directory = backups.at(random() % backups.size());
      if (random() % 2 == 0) site.directory.journal.marks.member_id = MemberId::random();
      if (random() % 4 == 0) site.directory.journal.journal_id = JournalId::random();
      site.start();
    } else if (dice < 8) {
      random() % 2 == 0 ? hub.start() : hub.cut_links();
    } else if (dice < 12) {
      ++site.directory.next_sequence;  // A message that cannot be read leaves a gap.
    } else if (dice < 50) {
      site.publish(sent.emplace_back(static_cast<char>('a' + random() % 4) + std::to_string(step)));
    } else {
      bool turned = false;
      const Handle turn = loop.after(0ms, [&] { turned = true; });
      await([&] { return turned; });
    }
  }
  for (const ScriptedSite* site : sites) drain(*site);
  for (const ScriptedSite::Directory& backup : backups) {
    one.directory = backup;
    one.start();
    drain(one);
  }
  std::vector<std::string> received = hub.directory.received;
  std::ranges::sort(received);
  std::ranges::sort(sent);
  EXPECT_EQ(received, sent);
  EXPECT_THAT(hub.directory.parked, IsEmpty());
}

}  // namespace
}  // namespace baton::gateway
