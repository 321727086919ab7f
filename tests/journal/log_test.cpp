#include <gmock/gmock.h>

#include <numeric>

#include "journal/saved.h"
#include "tests/journal/open_journal.h"
#include "tests/support/wait.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

TEST(JournalLog, ANewDirectoryGetsIdsThatItKeeps) {
  OpenJournal one;
  OpenJournal other;
  const JournalState first = one.state();
  EXPECT_TRUE(first.empty());
  EXPECT_NE(first.marks.member_id, other.state().marks.member_id);
  EXPECT_NE(first.journal_id, other.state().journal_id);
  one.reopen();
  EXPECT_EQ(one.state(), first);
}

TEST(JournalLog, OnlyAnInsertShowsBeforeItsCommit) {
  OpenJournal open;
  open.insert("old", "1");
  open.commit_all();
  Changes changes;
  changes.insert("new", "2");
  changes.remove("old");
  changes.put("key", "value");
  open.append(changes);
  open.sync();
  EXPECT_THAT(open.contents(Table::kMessages), ElementsAre(Key("new"), Key("old")));
  EXPECT_THAT(open.contents(Table::kState), IsEmpty());

  open.reopen();
  open.commit_all();
  EXPECT_THAT(open.contents(Table::kMessages), ElementsAre(Pair("new", "2")));
  EXPECT_THAT(open.contents(Table::kState), ElementsAre(Pair("key", "value")));
}

TEST(JournalLog, ReadsKeepToTheirBoundsAndLimits) {
  OpenJournal open;
  Changes changes;
  for (const char* key : {"a", "b", "c", "d"}) changes.put(key, "123456789");
  open.log().commit(open.append(changes));
  const auto scan = [&](const Scan& asked) {
    const auto found = open.answer<Rows>([&](auto done) { open.log().tables().scan(asked, done); });
    std::string keys;
    for (const Row& row : found.rows) keys += row.key;
    return keys + (found.more ? "+" : "");
  };
  EXPECT_EQ(scan({}), "abcd");
  EXPECT_EQ(scan({.from = "b", .to = "d"}), "bc");
  EXPECT_EQ(scan({.from = "d", .to = "b"}), "");
  EXPECT_EQ(scan({.max_rows = 3}), "abc+");
  EXPECT_EQ(scan({.max_bytes = 11}), "ab+");
  EXPECT_THAT(open.answer<Tables::Values>(
                  [&](auto done) { open.log().tables().get(Table::kState, {"x", "a"}, done); }),
              ElementsAre(std::nullopt, "123456789"));
  EXPECT_EQ(open.read(LogIndex{}, 1).entries.size(), 1);
}

TEST(JournalLog, WritesThatArriveDuringASyncShareTheNext) {
  OpenJournal open;
  int reports = 0;
  open.log().observe([&] { ++reports; });
  Changes changes;
  changes.put("key", "value");
  const auto entry = std::make_shared<Entry>(Entry{wall_now(), std::nullopt, changes});
  open.log().append(open.opening(1));
  for (int i = 0; i < 20'000; ++i) open.log().append(entry);
  open.sync();
  const auto& counts = open.journal().sync_latency().counts;
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), std::uint64_t{}), reports);
  EXPECT_LT(reports, 10'000);
  EXPECT_EQ(open.log().stalled_for(), Duration{});
}

TEST(JournalLog, AFollowerCatchesUpWithoutTheMessagesThatAreGone) {
  OpenJournal live;
  live.insert("gone", "1");
  live.insert("kept", "2");
  live.remove("gone");
  live.sync();
  EXPECT_FALSE(live.read(LogIndex{}).omitted);
  live.commit_all();
  live.contents(Table::kMessages);
  const LogRead read = live.read(LogIndex{});
  EXPECT_TRUE(read.omitted);

  OpenJournal follower;
  const Position needs = *live.state().position_of(live.state().last);
  follower.log().require(needs, std::nullopt);
  for (const auto& entry : read.entries) follower.log().append(entry);
  follower.log().commit(needs.index - 1);
  follower.reopen();
  EXPECT_EQ(follower.state().needs, needs);
  EXPECT_THAT(follower.contents(Table::kMessages), ElementsAre(Pair("kept", "2")));
  follower.commit_all();
  EXPECT_EQ(follower.state().needs, std::nullopt);
  follower.reopen();
  EXPECT_EQ(follower.state().needs, std::nullopt);
}

TEST(JournalLog, AStandbysWholePointAndEpochSurviveARestartAndACutGoesBackToThem) {
  OpenJournal standby;
  Entry opening = *standby.opening(1);
  opening.opens->epoch = {7, "east"};
  standby.log().append(std::make_shared<const Entry>(std::move(opening)));
  const LogIndex whole = standby.insert("whole", "1");
  standby.log().commit(whole);
  standby.log().require({whole + 5, {}}, whole);
  standby.insert("beyond", "2");
  standby.reopen();
  ASSERT_TRUE(standby.state().lacks_messages());
  EXPECT_EQ(standby.state().whole_point(), (JournalAge{{7, "east"}, Sequence{1}, whole}));

  standby.cut_after(whole);
  standby.reopen();
  EXPECT_EQ(standby.state().needs, std::nullopt);
  EXPECT_THAT(standby.contents(Table::kMessages), ElementsAre(Pair("whole", "1")));

  // A backup applies whatever it gets, and so has no such point until it has caught up.
  standby.log().require({whole + 5, {}}, std::nullopt);
  EXPECT_EQ(standby.state().whole_point(), std::nullopt);
}

TEST(JournalLog, ACutIsSavedWithItsValuesAndItsKeysCanBeUsedAgain) {
  OpenJournal open;
  const LogIndex prefix = open.insert("1", "kept");
  open.log().append(open.opening(2));
  open.insert("2", "cut");
  open.reopen();
  open.cut_after(prefix);
  EXPECT_EQ(open.log().synced(), prefix);
  EXPECT_EQ(open.state().history.size(), 1);
  EXPECT_TRUE(open.state().marks.in_group);
  EXPECT_THAT(open.contents(Table::kMessages), ElementsAre(Key("1")));

  Contents saved;
  journal::visit_saved_messages(journal::list_saved(open.data_dir()).at(0),
                                [&](auto key, auto value) { return saved.emplace(key, value).second; });
  EXPECT_THAT(saved, ElementsAre(Pair("2", "cut")));
  const auto item = journal::list_saved(open.data_dir()).at(0);
  write_file(item.path / "entries", "");
  EXPECT_THROW(journal::visit_saved_messages(item, [](auto, auto) { return true; }), journal::Damaged);

  open.insert("2", "again");
  open.reopen();
  EXPECT_THAT(open.contents(Table::kMessages), ElementsAre(Key("1"), Pair("2", "again")));
  open.remove("2");
  open.commit_all();
  open.reopen();
  EXPECT_THAT(open.contents(Table::kMessages), ElementsAre(Key("1")));
}

TEST(JournalLog, ALateReportOfCutEntriesDoesNotCountAsSynced) {
  OpenJournal open;
  const LogIndex prefix = open.insert("kept", "");
  open.sync();
  open.insert("cut", "");
  // The loop does not run, so it has not heard when the writer has taken the entry.
  wait_until("the write", [&] {
    return read_file(largest_file(open.data_dir(), ".log")).find("cut") != std::string::npos;
  });
  bool cut = false;
  open.log().follow(open.state().journal_id, prefix, [&] { cut = true; });
  open.log().observe([&] { EXPECT_TRUE(cut); });
  open.insert("new", "");
  open.sync();
  EXPECT_TRUE(cut);
}

TEST(JournalLog, SavedKeepsTheNewestWithinItsLimit) {
  OpenJournal open({.saved_retention = 25'000});
  const LogIndex prefix = open.insert("kept", "");
  for (int i = 0; i < 4; ++i) {
    open.insert("cut", std::string(10'000, 'x'));
    open.cut_after(prefix);
  }
  open.wait([&] { return journal::names_in(open.data_dir() / "saved").size() == 2; });
  EXPECT_THAT(journal::names_in(open.data_dir() / "saved").at(0), testing::StartsWith("000003-"));
}

TEST(JournalLog, IsTrimmedPastAnOldMessageButNotPastAPin) {
  OpenJournal open({.log_retention = 10'000});
  open.insert("old", std::string(100'000, 'x'));
  Handle pin = open.log().pin(LogIndex{1});
  const auto write = [&](int kilobytes) {
    for (int i = 0; i < kilobytes; ++i) {
      Changes changes;
      changes.put("key", std::string(1000, 'x'));
      open.append(changes);
      open.commit_all();
    }
  };
  write(30);
  EXPECT_EQ(open.state().trimmed, LogIndex{1});
  EXPECT_EQ(open.read(LogIndex{1}).entries.size(), 31);
  pin.reset();
  write(30);
  EXPECT_GT(open.state().trimmed, LogIndex{10});
  EXPECT_THAT(open.read(LogIndex{1}).entries, IsEmpty());

  open.reopen();
  write(5);
  EXPECT_LT(open.state().last - open.state().trimmed, 16);
  EXPECT_THAT(open.contents(Table::kMessages), ElementsAre(Key("old")));
  EXPECT_EQ(open.verify(), "");
}

TEST(JournalLog, GivesTheSpaceOfADrainedBacklogBackWhileIdle) {
  OpenJournal open;
  for (int i = 0; i < 20; ++i) open.insert(std::to_string(i), std::string(kMiB, 'x'));
  open.reopen();
  EXPECT_GT(open.log().tables().disk_space().journal_bytes, 20 * kMiB);
  for (int i = 0; i < 20; ++i) open.remove(std::to_string(i));
  open.commit_all();
  open.wait([&] { return open.log().tables().disk_space().journal_bytes < kMiB; });
}

}  // namespace
}  // namespace baton::test
