#include <gmock/gmock.h>

#include "journal/data_directory.h"
#include "journal/header_row.h"
#include "journal/saved.h"
#include "tests/journal/open_journal.h"

namespace baton::test {
namespace {

class JournalLevel : public testing::Test {
 protected:
  JournalLevel() {
    open.insert("early", "e");
    open.commit_all();
  }

  LogIndex append_raise() {
    Changes changes;
    changes.put(HeaderRow::kKey, HeaderRow{FeatureLevel::k2}.encode());
    const LogIndex index = open.append(std::move(changes));
    open.sync();
    return index;
  }

  static FeatureLevel format_of(const std::filesystem::path& data_dir) {
    return journal::check_format(data_dir / "journal");
  }

  OpenJournal open;
};

TEST_F(JournalLevel, TheFormatFileRisesWithTheEntryAndBeforeItsCommit) {
  EXPECT_EQ(format_of(open.data_dir()), FeatureLevel::k1);
  append_raise();
  EXPECT_EQ(format_of(open.data_dir()), FeatureLevel::k2);
  EXPECT_EQ(open.state().feature_level(), FeatureLevel::k2);
  open.reopen();
  EXPECT_EQ(open.state().feature_level(), FeatureLevel::k2);

  open.commit_all();
  open.reopen();
  open.cut_after(open.state().committed);
  EXPECT_EQ(open.state().feature_level(), FeatureLevel::k2);
  EXPECT_EQ(format_of(open.data_dir()), FeatureLevel::k2);
}

TEST_F(JournalLevel, ARaiseThatIsCutIsUndoneButItsSavedEntriesKeepTheirFormat) {
  const LogIndex raise = append_raise();
  open.reopen();
  open.cut_after(raise - 1);
  EXPECT_EQ(open.state().feature_level(), FeatureLevel::k1);
  EXPECT_EQ(format_of(open.data_dir()), FeatureLevel::k1);
  EXPECT_EQ(journal::check_format(journal::list_saved(open.data_dir()).at(0).path), FeatureLevel::k2);
}

TEST_F(JournalLevel, ACrashBetweenTheFormatFileAndTheEntryLeavesTheLevelAsItWas) {
  open.close();
  journal::write_format(open.data_dir() / "journal", FeatureLevel::k2);
  write_file(open.data_dir() / "journal/.FORMAT.next", "baton jour");
  open.reopen();
  EXPECT_EQ(open.state().feature_level(), FeatureLevel::k1);
  open.insert("late", "l");
  open.sync();
  EXPECT_EQ(format_of(open.data_dir()), FeatureLevel::k1);
}

TEST_F(JournalLevel, TheEntryIsNotWrittenIfTheFormatFileCannotBe) {
  std::filesystem::create_directory(open.data_dir() / "journal/.FORMAT.next");
  const LogIndex last = open.state().last;
  EXPECT_ANY_THROW(append_raise());
  open.reopen();
  EXPECT_EQ(open.state().last, last);
  EXPECT_EQ(format_of(open.data_dir()), FeatureLevel::k1);
}

TEST_F(JournalLevel, CheckpointsAndBackupsCarryTheLevel) {
  OpenJournal follower;
  const std::string before = open.checkpoint();
  EXPECT_THAT(before, testing::HasSubstr("baton journal format 1"));
  append_raise();
  open.commit_all();
  ASSERT_EQ(follower.install(open.checkpoint()), "");
  EXPECT_EQ(follower.state().feature_level(), FeatureLevel::k2);
  EXPECT_EQ(format_of(follower.data_dir()), FeatureLevel::k2);

  const TempDir backups;
  ASSERT_EQ(open.backup(backups / "raised"), "");
  EXPECT_EQ(format_of(backups / "raised"), FeatureLevel::k2);

  // As after the group was restored from a backup that was made before the raise.
  ASSERT_EQ(follower.install(before), "");
  EXPECT_EQ(follower.state().feature_level(), FeatureLevel::k1);
  EXPECT_EQ(format_of(follower.data_dir()), FeatureLevel::k1);
}

}  // namespace
}  // namespace baton::test
