#include "journal/body_files.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "journal/header_row.h"
#include "journal/saved.h"
#include "journal/stopped_journal.h"
#include "tests/journal/open_journal.h"
#include "tests/support/wait.h"

// Large messages, which are kept in files beside RocksDB.
namespace baton::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<std::filesystem::path> body_files_of(const std::filesystem::path& data_dir) {
  std::vector<std::filesystem::path> files;
  for (const std::string& name : journal::names_in(data_dir / "journal"))
    if (journal::BodyFile::parse(name)) files.push_back(data_dir / "journal" / name);
  return files;
}

std::string large_value(int number, std::size_t size = kMiB) {
  std::string value(size, static_cast<char>('a' + number % 26));
  return value.replace(0, 4, fmt::format("{:04}", number));
}

class BodyFiles : public testing::Test {
 protected:
  BodyFiles() {
    Changes changes;
    changes.put(HeaderRow::kKey, HeaderRow{FeatureLevel::k2}.encode());
    open.append(std::move(changes));
    open.commit_all();
  }

  void insert(int first, int end) {
    for (int number = first; number < end; ++number) {
      const std::string key = fmt::format("{:04}", number);
      open.insert(key, expected[key] = large_value(number));
    }
    open.commit_all();
  }

  void remove_if(const std::function<bool(int)>& gone) {
    std::erase_if(expected, [&](const auto& row) {
      return gone(std::stoi(row.first)) && open.remove(row.first) > LogIndex{};
    });
    open.commit_all();
  }

  [[nodiscard]] std::uint64_t bytes_in_files() const {
    std::uint64_t bytes = 0;
    std::error_code gone;
    for (const auto& file : body_files_of(open.data_dir()))
      if (const auto size = std::filesystem::file_size(file, gone); !gone) bytes += size;
    return bytes;
  }

  // Without printing megabytes if it fails.
  [[nodiscard]] bool holds_expected(OpenJournal& journal) const {
    return journal.contents(Table::kMessages) == expected;
  }

  OpenJournal open;
  Contents expected;
};

TEST_F(BodyFiles, HoldEachLargeMessageOnceAndRocksDbNoneOfThem) {
  insert(0, 40);
  open.insert("small", expected["small"] = "s");
  open.insert("lone", expected["lone"] = large_value(0, 64 * kKiB));
  open.commit_all();
  open.reopen();
  EXPECT_EQ(bytes_in_files(), 40 * kMiB);
  EXPECT_LT(journal::bytes_under(open.data_dir() / "journal"), 42 * kMiB);
  EXPECT_TRUE(holds_expected(open));
  EXPECT_EQ(open.verify(), "");
}

TEST_F(BodyFiles, WaitForTheFeatureLevel) {
  OpenJournal old;
  old.insert("key", large_value(1));
  old.commit_all();
  EXPECT_THAT(body_files_of(old.data_dir()), IsEmpty());
}

TEST_F(BodyFiles, TakeAMessageThatLooksLikeAPointer) {
  open.insert("key", expected["key"] =
                         "\xff"
                         "bodyx");
  open.commit_all();
  EXPECT_TRUE(holds_expected(open));
}

TEST_F(BodyFiles, ReachAFollowerByTheLogByACheckpointAndByABackup) {
  const LogIndex before = open.state().last;
  insert(0, 3);
  std::size_t bytes = 0;
  for (const EntryPtr& entry : open.read(before).entries) bytes += entry->changes.bytes().size();
  EXPECT_GT(bytes, 3 * kMiB);

  auto checkpoint =
      open.answer<std::unique_ptr<Checkpoint>>([&](auto done) { open.log().checkpoint(std::move(done)); });
  const TempDir folder;
  ASSERT_EQ(open.backup(folder / "backup"), "");
  const Contents at_checkpoint = expected;
  insert(3, 5);
  remove_if([](int) { return true; });
  open.wait([&] { return bytes_in_files() == 0; });

  expected = at_checkpoint;
  OpenJournal follower;
  ASSERT_EQ(follower.install(open.bytes_of(*checkpoint), kMiB), "");
  EXPECT_TRUE(holds_expected(follower));
  OpenJournal restored({.data_dir = folder / "backup"});
  EXPECT_TRUE(holds_expected(restored));
}

TEST_F(BodyFiles, GoWithARemovedRangeAndWithACutWhoseMessagesAreSaved) {
  insert(0, 3);
  Changes purge;
  purge.remove_range("0", "1");
  open.append(std::move(purge));
  open.commit_all();
  const LogIndex committed = open.state().last;
  open.insert("key", large_value(7));
  open.sync();
  open.cut_after(committed);
  open.wait([&] { return bytes_in_files() == 0; });
  EXPECT_GT(journal::bytes_under(journal::list_saved(open.data_dir()).at(0).path), kMiB);

  open.insert("key", large_value(8));
  open.commit_all();
  expected = {{"key", large_value(8)}};
  EXPECT_TRUE(holds_expected(open));
}

TEST_F(BodyFiles, AFewOldMessagesKeepOnlyTheirOwnSpaceAndStayReadableMeanwhile) {
  insert(0, 64);
  remove_if([](int number) { return number % 32 != 31 && number != 5; });
  wait_until("the files are rewritten",
             [&] { return !holds_expected(open) || bytes_in_files() == 3 * kMiB; });
  open.reopen();
  EXPECT_TRUE(holds_expected(open));
  EXPECT_EQ(open.verify(), "");
}

TEST_F(BodyFiles, ThatAreDeadGiveAllTheirSpaceBack) {
  insert(0, 70);
  remove_if([](int) { return true; });
  open.wait([&] { return journal::bytes_under(open.data_dir() / "journal") < 3 * kMiB; });
  EXPECT_THAT(body_files_of(open.data_dir()), IsEmpty());
}

TEST(SpareFiles, AreWrittenOverAndCutToTheirNewBodies) {
  const TempDir folder;
  journal::BodyFiles files(folder.path());
  const journal::BodyFile dead = files.append("old ", "and long").file;
  files.sync();
  files.close_open_file();
  journal::File reader = journal::File::open(files.path_of(dead));
  files.retire(dead);

  const journal::BodyFile next = files.append("new", "").file;
  files.close_open_file();
  EXPECT_EQ(journal::names_in(folder.path()), std::vector{next.name()});
  EXPECT_EQ(reader.read(100), "new");
}

TEST(SpareFiles, AreNeverMadeOfAFileThatACheckpointHas) {
  const TempDir folder;
  const TempDir checkpoint;
  journal::BodyFiles files(folder.path());
  const journal::BodyFile dead = files.append("old", "").file;
  files.sync();
  files.link_into(checkpoint.path());
  files.retire(dead);
  files.append("new", "");
  EXPECT_EQ(read_file(checkpoint / dead.name()), "old");
}

TEST_F(BodyFiles, WhatACrashLeftWithoutRowsIsDeleted) {
  insert(0, 1);
  open.close();
  const std::filesystem::path real = body_files_of(open.data_dir()).at(0);
  write_file(real.parent_path() / "000001-000002.body", "half of a rewrite");
  write_file(real.parent_path() / "000003-000003.body", "a body whose batch was not written");
  const std::filesystem::path spare = real.parent_path() / "000004-000004.spare";
  write_file(spare, "dead bodies");
  open.reopen();
  open.wait([&] { return body_files_of(open.data_dir()) == std::vector{real} && !exists(spare); });
  EXPECT_TRUE(holds_expected(open));
}

TEST_F(BodyFiles, SparesGoNeitherIntoABackupNorWithASavedJournal) {
  open.close();
  write_file(open.data_dir() / "journal/000001-000001.spare", large_value(0, 8 * kMiB));
  journal::StoppedJournal stopped(open.data_dir(), journal::DataDirectory::Access::kCreate);
  const TempDir folder;
  stopped.backup(folder / "backup");
  stopped.replace_damaged();
  EXPECT_LT(journal::bytes_under(folder / "backup"), 8 * kMiB);
  EXPECT_LT(journal::bytes_under(journal::list_saved(open.data_dir()).at(0).path), 8 * kMiB);
}

TEST_F(BodyFiles, AChangedByteIsDamage) {
  insert(0, 2);
  ASSERT_THAT(body_files_of(open.data_dir()), SizeIs(1));
  const std::filesystem::path file = body_files_of(open.data_dir()).at(0);
  std::string bytes = read_file(file);
  bytes[kMiB + 9] ^= 1;
  write_file(file, bytes);
  open.log().tables().get(Table::kMessages, {"0001"}, [](const Tables::Values&) { FAIL(); });
  open.wait_for_failure();
  EXPECT_THAT(open.failure(), HasSubstr("fails its checksum"));
  EXPECT_THAT(open.try_open(), HasSubstr(file.filename().string()));
}

TEST_F(BodyFiles, AShortOrMissingFileIsFoundAtTheOpening) {
  insert(0, 2);
  open.close();
  const std::filesystem::path file = body_files_of(open.data_dir()).at(0);
  std::filesystem::resize_file(file, 2 * kMiB - 1);
  EXPECT_THAT(open.try_open(), HasSubstr("missing or cut short"));
  std::filesystem::remove(file);
  EXPECT_THAT(open.try_open(), HasSubstr("missing or cut short"));
}

}  // namespace
}  // namespace baton::test
