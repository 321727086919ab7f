#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "journal/checkpoint_stream.h"
#include "journal/checksums.h"
#include "journal/data_directory.h"
#include "journal/files.h"
#include "tests/journal/open_journal.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;

class JournalCopy : public testing::Test {
 protected:
  JournalCopy() {
    live.insert("theirs", std::string(50'000, 't'));
    live.commit_all();
    live.store(live.state().marks.holding({Sequence{7}, 7}));
    live.insert("uncommitted", "u");
    live.sync();
    follower.insert("mine", "m");
    follower.store({follower.state().marks.member_id, Version{Sequence{1}, 1}, Version{Sequence{2}, 2}});
  }

  OpenJournal live;
  OpenJournal follower;
};

TEST_F(JournalCopy, ACheckpointReplacesAllButTheMarks) {
  JournalState expected = live.state();
  expected.marks = follower.state().marks;
  expected.marks.in_group = true;
  ASSERT_EQ(follower.install(live.checkpoint()), "");
  EXPECT_EQ(follower.state(), expected);
  EXPECT_EQ(follower.log().synced(), expected.last);
  EXPECT_EQ(follower.contents(Table::kMessages), live.contents(Table::kMessages));
  EXPECT_THAT(journal::names_in(follower.data_dir() / "saved"), ElementsAre(testing::EndsWith("-replaced")));
  live.wait([&] { return journal::names_in(live.data_dir() / "staging").empty(); });

  follower.cut_after(expected.committed);
  follower.reopen();
  EXPECT_THAT(follower.contents(Table::kMessages), ElementsAre(Key("theirs")));
}

TEST_F(JournalCopy, AnEmptyJournalIsNotSaved) {
  OpenJournal empty;
  ASSERT_EQ(empty.install(live.checkpoint(), 997), "");
  EXPECT_THAT(journal::names_in(empty.data_dir() / "saved"), IsEmpty());
}

TEST_F(JournalCopy, ACheckpointThatFellBehindIsSavedOnlyIfItsLogHasDiverged) {
  const auto saved_after_checkpoint = [&] {
    EXPECT_EQ(follower.install(live.checkpoint()), "");
    return journal::names_in(follower.data_dir() / "saved").size();
  };
  EXPECT_EQ(saved_after_checkpoint(), 1);
  const LogIndex later = live.insert("later", "");
  EXPECT_EQ(saved_after_checkpoint(), 1);
  live.cut_after(later - 1);
  live.log().append(live.opening(8));
  EXPECT_EQ(saved_after_checkpoint(), 2);
}

TEST_F(JournalCopy, ABadCheckpointChangesNothing) {
  const JournalState before = follower.state();
  const std::string good = live.checkpoint();
  EXPECT_THAT(follower.install(good.substr(0, good.size() - 1)), HasSubstr("incomplete"));
  EXPECT_THAT(follower.install(good + "x"), HasSubstr("after its end"));
  EXPECT_THAT(follower.install(""), HasSubstr("no checkpoint"));
  for (const std::size_t offset :
       {std::size_t{0}, std::size_t{7}, std::size_t{20}, good.size() / 2, good.size() - 1}) {
    std::string bad = good;
    bad[offset] ^= 1;
    EXPECT_THAT(follower.install(bad), HasSubstr("checkpoint")) << offset;
  }
  EXPECT_THAT(follower.answer<std::string>([&](auto done) { follower.log().stage(5, "x", done); }),
              HasSubstr("offset"));
  EXPECT_EQ(follower.state(), before);
  EXPECT_THAT(follower.contents(Table::kMessages), ElementsAre(Key("mine")));
  EXPECT_THAT(journal::names_in(follower.data_dir() / "staging"), IsEmpty());
  EXPECT_EQ(follower.install(good), "");
}

TEST_F(JournalCopy, DamageOnTheSendersDiskDoesNotReplaceAHealthyJournal) {
  live.reopen();
  flip_bit(largest_file(live.data_dir(), ".sst"), 1000);
  EXPECT_THAT(follower.install(live.checkpoint()), HasSubstr("the checkpoint is damaged"));
  EXPECT_THAT(follower.contents(Table::kMessages), ElementsAre(Key("mine")));
}

TEST_F(JournalCopy, ASenderThatFindsItsOwnFileMissingFails) {
  live.reopen();
  std::filesystem::remove(largest_file(live.data_dir(), ".sst"));
  live.log().checkpoint([](const std::unique_ptr<Checkpoint>& made) { EXPECT_EQ(made, nullptr); });
  live.wait_for_failure();
  EXPECT_THAT(live.failure(), HasSubstr("is damaged"));
}

// Or a crash would leave a part of it for the next start to save.
TEST_F(JournalCopy, AnUnwantedJournalIsMovedAwayBeforeItsFilesAreRemoved) {
  live.close();
  follower.close();
  const int watch = ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  ASSERT_GE(::inotify_add_watch(watch, (follower.data_dir() / "journal").c_str(), IN_MOVE_SELF | IN_DELETE),
            0);
  journal::DataDirectory(follower.data_dir(), journal::DataDirectory::Access::kWrite)
      .swap_in(live.data_dir() / "journal", {});
  inotify_event first{};
  EXPECT_EQ(::read(watch, &first, sizeof first), sizeof first);
  EXPECT_EQ(first.mask, IN_MOVE_SELF);
  ::close(watch);
}

TEST_F(JournalCopy, ASwapThatACrashCutShortIsFinished) {
  const auto theirs = live.contents(Table::kMessages);
  live.close();
  for (const bool old_one_moved : {false, true}) {
    follower.close();
    std::filesystem::copy(live.data_dir() / "journal", follower.data_dir() / "journal.next");
    if (old_one_moved) std::filesystem::remove_all(follower.data_dir() / "journal");
    write_file(follower.data_dir() / "staging/incoming-1/left", "over");
    follower.reopen();
    EXPECT_EQ(follower.contents(Table::kMessages), theirs);
    EXPECT_THAT(journal::names_in(follower.data_dir()),
                ElementsAre("disk.reserve", "journal", "lock", "saved"));
    EXPECT_EQ(journal::names_in(follower.data_dir() / "saved").size(), 1);
  }
}

TEST_F(JournalCopy, ABackupIsRejoinedAndTakesOnlyAnEmptyDirectory) {
  const TempDir folder;
  ASSERT_EQ(live.backup(folder / "new/backup/"), "");
  EXPECT_THAT(live.backup(folder / "new"), HasSubstr("not empty"));
  EXPECT_THAT(live.backup(live.data_dir() / "backup"), HasSubstr("inside the data directory"));

  OpenJournal restored({.data_dir = folder / "new/backup"});
  const Marks& marks = restored.state().marks;
  EXPECT_NE(marks.member_id, live.state().marks.member_id);
  EXPECT_EQ(marks, (Marks{.member_id = marks.member_id, .in_group = true, .rejoined = true}));
  EXPECT_EQ(restored.state().journal_id, live.state().journal_id);
  EXPECT_EQ(restored.contents(Table::kMessages), live.contents(Table::kMessages));
}

TEST(CheckpointStream, RefusesANameThatLeavesItsDirectory) {
  std::string table;
  put_sized(table, "../escaped");
  put_varint(table, 0);
  std::string stream = "BATONCP\x01";
  put_fixed(stream, static_cast<std::uint32_t>(table.size()));
  put_fixed(stream, journal::crc32(table));
  const TempDir folder;
  EXPECT_THROW(journal::StreamSink(folder / "in").write(stream + table), Error);
  EXPECT_THAT(journal::names_in(folder.path()), ElementsAre("in"));
}

}  // namespace
}  // namespace baton::test
