#include <gmock/gmock.h>

#include "journal/data_directory.h"
#include "tests/journal/open_journal.h"

namespace baton::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class JournalDamage : public testing::Test {
 protected:
  // Leaves one message in a table file, and ten in the write-ahead log.
  JournalDamage() {
    open.insert("flushed", std::string(20'000, 'f'));
    open.commit_all();
    open.reopen();
    for (int i = 0; i < 10; ++i) {
      open.insert(std::to_string(i), std::string(1000, 'w'));
      open.sync();
    }
  }

  std::filesystem::path file(const std::string& part) { return largest_file(open.data_dir(), part); }

  void expect_refused_untouched(const std::string& finding) {
    const Contents before = files_under(open.data_dir());
    EXPECT_THAT(open.try_open(),
                AllOf(HasSubstr("is damaged"), HasSubstr(finding), HasSubstr("baton journal rejoin")));
    open.close();
    EXPECT_TRUE(files_under(open.data_dir()) == before);
  }

  OpenJournal open;
};

TEST_F(JournalDamage, ATornLastWriteIsNoDamage) {
  const LogIndex last = open.state().last;
  const std::string guard = file(".log").string() + ".needed";
  const std::string guarded = read_file(guard);
  open.insert("torn", "");
  open.sync();
  open.crash();
  write_file(guard, guarded);
  std::filesystem::resize_file(file(".log"), std::filesystem::file_size(file(".log")) - 10);
  open.reopen();
  EXPECT_EQ(open.state().last, last);
  EXPECT_EQ(open.log().synced(), last);
}

TEST_F(JournalDamage, TheLossOfASyncedEndOfTheWriteAheadLog) {
  const auto before = std::filesystem::file_size(file(".log"));
  open.insert("lost", "");
  open.sync();
  open.crash();
  std::filesystem::resize_file(file(".log"), before + 10);
  expect_refused_untouched("checksum");
  std::filesystem::resize_file(file(".log"), before);
  expect_refused_untouched("were synced");
}

TEST_F(JournalDamage, AMissingWriteAheadLog) {
  open.crash();
  std::filesystem::remove(file(".log"));
  expect_refused_untouched("write-ahead log");
}

TEST_F(JournalDamage, AFlippedBitInTheWriteAheadLog) {
  open.crash();
  flip_bit(file(".log"), 500);
  expect_refused_untouched("checksum");
}

TEST_F(JournalDamage, AnyOtherMissingFile) {
  open.crash();
  for (const char* part : {".sst", "CURRENT", "MANIFEST", "FORMAT"}) {
    SCOPED_TRACE(part);
    const auto path = file(part);
    const std::string bytes = read_file(path);
    std::filesystem::remove(path);
    expect_refused_untouched("");
    write_file(path, bytes);
  }
  EXPECT_EQ(open.try_open(), "");
}

TEST_F(JournalDamage, AShortenedManifest) {
  open.crash();
  std::filesystem::resize_file(file("MANIFEST"), std::filesystem::file_size(file("MANIFEST")) - 30);
  expect_refused_untouched("manifest");
}

TEST_F(JournalDamage, AnUnsyncedEndOfTheManifestThatReadsAsZerosIsNoDamage) {
  const JournalState state = open.state();
  open.crash();
  const std::string header_of_2000_bytes("abcd\xd0\x07\x01");
  write_file(file("MANIFEST"), read_file(file("MANIFEST")) + header_of_2000_bytes + std::string(2000, '\0'));
  open.reopen();
  EXPECT_EQ(open.state(), state);
}

TEST_F(JournalDamage, AFlippedBitInAMessageFailsItsReadAndEveryLaterOpeningUntilItIsMended) {
  open.close();
  const auto table = file(".sst");
  flip_bit(table, 1000);
  open.reopen();
  EXPECT_THAT(open.verify(), HasSubstr("is damaged"));

  open.log().tables().get(Table::kMessages, {"flushed"}, [](const Tables::Values&) { ADD_FAILURE(); });
  open.wait_for_failure();
  EXPECT_THAT(open.failure(), HasSubstr("is damaged"));
  const JournalState before = open.state();
  open.insert("ignored", "");
  EXPECT_EQ(open.state(), before);
  open.close();
  expect_refused_untouched("checksum");

  flip_bit(table, 1000);
  EXPECT_EQ(open.try_open(), "");
}

TEST_F(JournalDamage, ANewerFormatIsRefusedUntouched) {
  open.close();
  write_file(open.data_dir() / "journal/FORMAT", "baton journal format 99\n");
  write_file(open.data_dir() / "staging/theirs", "kept");
  const Contents before = files_under(open.data_dir());
  EXPECT_THAT(open.try_open(), AllOf(HasSubstr("format 99"), testing::Not(HasSubstr("damaged"))));
  EXPECT_TRUE(files_under(open.data_dir()) == before);
}

TEST_F(JournalDamage, ADirectoryInUseIsRefused) {
  EXPECT_THAT([&] { OpenJournal second({.data_dir = open.data_dir()}); },
              testing::ThrowsMessage<journal::InUse>(HasSubstr("is in use")));
}

}  // namespace
}  // namespace baton::test
