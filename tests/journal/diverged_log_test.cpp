#include "journal/diverged_log.h"

#include <gmock/gmock.h>

#include "journal/copies.h"
#include "journal/journal_editor.h"
#include "journal/saved_prefix.h"
#include "tests/journal/open_journal.h"

namespace baton::test {
namespace {

// Two copies of a journal, each of which has gone on by itself.
class DivergedLogTest : public testing::Test {
 protected:
  DivergedLogTest() {
    prefix = live.insert("shared", "s");
    live.commit_all();
    EXPECT_EQ(old.install(live.checkpoint()), "");
    old.insert("mine", "m");
    old.commit_all();
    old.insert("uncommitted", "u");
    old.sync();
    live.log().append(live.opening(8));
    live.commit_all();
  }

  journal::SavedItem newest_item() { return journal::list_saved(old.data_dir()).back(); }

  // "key=value" for each row that the diverged entries insert.
  std::vector<std::string> diverged_rows() {
    const journal::DivergedLog log(newest_item());
    std::vector<std::string> rows;
    log.visit([&](const Changes& changes) {
      changes.for_each([&](const Change& change) {
        const std::string key(change.key);
        rows.push_back(key + "=" + log.row(key).value());
      });
    });
    return rows;
  }

  void expect_unknown(const std::string& cause) {
    EXPECT_THAT([&] { diverged_rows(); },
                testing::ThrowsMessage<journal::DivergedLog::Unknown>(testing::HasSubstr(cause)));
  }

  OpenJournal live;
  OpenJournal old;
  LogIndex prefix{};
};

TEST_F(DivergedLogTest, OfAReplacedJournalBeginsAfterTheCommonPrefix) {
  ASSERT_EQ(old.install(live.checkpoint()), "");
  EXPECT_EQ(journal::read_prefix(newest_item()).index, prefix);
  EXPECT_THAT(diverged_rows(), testing::ElementsAre("mine=m", "uncommitted=u"));
  EXPECT_THAT(journal::names_in(old.data_dir() / "journal"),
              testing::Each(testing::Not(testing::HasSubstr("PREFIX"))));
}

TEST_F(DivergedLogTest, OfACutIsAllOfIt) {
  old.cut_after(prefix + 1);
  EXPECT_EQ(journal::read_prefix(newest_item()).index, prefix + 1);
  std::filesystem::remove(newest_item().path / journal::kPrefixFile);
  EXPECT_THAT(diverged_rows(), testing::ElementsAre("uncommitted=u"));
}

TEST_F(DivergedLogTest, ThePrefixSurvivesACrashAtEachStepOfTheSwap) {
  live.close();
  for (const char* file : {"journal.next/.PREFIX.replaced", "journal/PREFIX"}) {
    old.close();
    std::filesystem::copy(live.data_dir() / "journal", old.data_dir() / "journal.next");
    journal::write_prefix(old.data_dir() / file, {.index = prefix});
    old.reopen();
    EXPECT_EQ(journal::read_prefix(newest_item()).index, prefix) << file;
  }
  EXPECT_EQ(newest_item().number, 2);
}

TEST_F(DivergedLogTest, IsUnknownForAForeignJournal) {
  OpenJournal stranger;
  stranger.insert("theirs", "t");
  stranger.commit_all();
  ASSERT_EQ(old.install(stranger.checkpoint()), "");
  EXPECT_EQ(journal::read_prefix(newest_item()), journal::SavedPrefix{.foreign = true});
  expect_unknown("another journal ID");
}

TEST_F(DivergedLogTest, IsUnknownWithoutAWholePrefixFile) {
  ASSERT_EQ(old.install(live.checkpoint()), "");
  write_file(newest_item().path / journal::kPrefixFile, "common prefix 1");
  expect_unknown("no recorded common prefix");
  std::filesystem::remove(newest_item().path / journal::kPrefixFile);
  expect_unknown("no recorded common prefix");
}

TEST_F(DivergedLogTest, IsUnknownOnceTheLogIsTrimmedPastThePrefix) {
  ASSERT_EQ(old.install(live.checkpoint()), "");
  const auto trim = [&](LogIndex up_to) {
    journal::edit_journal(newest_item().path, [&](journal::JournalEditor& editor) { editor.trim(up_to); });
  };
  trim(prefix);
  EXPECT_EQ(diverged_rows().size(), 2);
  trim(prefix + 1);
  expect_unknown("journal.log_retention");
}

}  // namespace
}  // namespace baton::test
