#include <gmock/gmock.h>
#include <rocksdb/db.h>

#include <random>

#include "journal/database.h"
#include "journal/database_options.h"
#include "journal/reserve.h"
#include "tests/journal/open_journal.h"
#include "tests/support/small_disk.h"

// How the journal accounts for its disk, and gets space back on one that is full.
namespace baton::test {
namespace {

using testing::HasSubstr;

std::string row_key(int queue, int number) { return fmt::format("{:03}-{:07}", queue, number); }

class JournalOnSmallDisk : public testing::Test {
 protected:
  static constexpr int kQueues = 4;
  static constexpr std::size_t kRowBytes = 100 * kKiB;

  void SetUp() override {
    if (!SmallDisk::available()) GTEST_SKIP() << SmallDisk::kUnavailable;
    disk.emplace(folder / "data", 256 * kMiB);
    open.emplace(JournalOptions{.data_dir = folder / "data", .min_free_disk = 32 * kMiB});
  }

  DiskRoom room() { return open->log().tables().disk_space().room.value(); }

  // Queues take turns, so that every file has rows of each, and any compaction needs them all.
  void insert_rows(int each) {
    for (int number = 0; number < each; ++number) {
      for (int queue = 0; queue < kQueues; ++queue)
        open->insert(row_key(queue, number), std::string(kRowBytes, 'x'));
      open->commit_all();
    }
    open->wait([&] { return journal::reserve_held(open->data_dir()) == 32 * kMiB; });
  }

  void remove_rows(int queue, int count) {
    for (int number = 0; number < count; ++number) open->remove(row_key(queue, number));
    open->commit_all();
  }

  // Again and again, since the journal gives back what it can.
  void fill_disk() {
    open->wait([&] {
      disk->fill();
      return room().spare_bytes < std::int64_t{kMiB};
    });
  }

  TempDir folder;
  std::optional<SmallDisk> disk;
  std::optional<OpenJournal> open;
};

TEST_F(JournalOnSmallDisk, AnEntryCountsTwiceBeforeItIsWritten) {
  const std::int64_t before = room().spare_bytes;
  open->insert("large", std::string(10 * kMiB, 'x'));
  EXPECT_NEAR(before - room().spare_bytes, 20 * kMiB, kKiB);
}

TEST_F(JournalOnSmallDisk, WritesAndGetsSpaceBackAfterSomethingElseFilledIt) {
  insert_rows(300);
  fill_disk();
  remove_rows(1, 300);
  remove_rows(2, 300);
  open->wait([&] { return room().spare_bytes > std::int64_t{40 * kMiB}; });
  open->wait([&] { return journal::reserve_held(open->data_dir()) == 32 * kMiB; });
  EXPECT_EQ(open->contents(Table::kMessages).size(), 600);
  EXPECT_EQ(open->verify(), "");
}

TEST_F(JournalOnSmallDisk, OpensAfterACrashWithNothingFree) {
  insert_rows(100);
  open->crash(open->data_dir() / "journal");
  disk->fill();
  ASSERT_EQ(open->try_open(), "");
  EXPECT_EQ(open->contents(Table::kMessages).size(), 400);
}

TEST_F(JournalOnSmallDisk, RefusesACheckpointThatDoesNotFitAndKeepsItsReserve) {
  OpenJournal live;
  live.insert("large", std::string(8 * kMiB, 'x'));
  live.commit_all();
  disk->fill(4 * kMiB);
  const std::uint64_t reserve = journal::reserve_held(open->data_dir());
  EXPECT_THAT(open->install(live.checkpoint(), kMiB), HasSubstr("no room"));
  EXPECT_EQ(journal::reserve_held(open->data_dir()), reserve);
  open->insert("still works", "");
  open->commit_all();
}

TEST_F(JournalOnSmallDisk, GivesUpACheckpointThatKeepsSpaceFromComingBack) {
  insert_rows(200);
  const auto checkpoint =
      open->answer<std::unique_ptr<Checkpoint>>([&](auto done) { open->log().checkpoint(std::move(done)); });
  fill_disk();
  for (int queue = 0; queue < kQueues; ++queue) remove_rows(queue, 200);
  // Room can come back while the checkpoint is kept: a flush frees write-ahead logs, and a compaction may
  // have replaced the checkpoint's files before the removals. So this takes any such room again.
  int inserted = 0;
  open->wait([&] {
    if (open->log().synced() == open->state().last && room().with_reserve(ReserveUse::kCheckpoint) >= 0) {
      open->log().commit(open->state().last);
      open->insert(row_key(kQueues, inserted++), std::string(kMiB, 'x'));
    }
    return journal::names_in(open->data_dir() / "staging").empty();
  });
  open->wait([&] { return room().spare_bytes > std::int64_t{40 * kMiB}; });
  EXPECT_EQ(open->answer<std::string>([&](auto done) { checkpoint->read(kMiB, std::move(done)); }), "");
}

TEST_F(JournalOnSmallDisk, RefusesABackupThatWouldFillItsTarget) {
  OpenJournal large;
  large.insert("large", std::string(8 * kMiB, 'x'));
  large.commit_all();
  const SmallDisk target(folder / "target", 8 * kMiB);
  EXPECT_THAT(large.backup(folder / "target" / "backup"), HasSubstr("too little"));
}

TEST(JournalShortOfSpace, KeepsLessOfItsLog) {
  OpenJournal open({.min_free_disk = kGiB * kGiB});
  for (int i = 0; i < 40; ++i) {
    Changes changes;
    changes.put("key", std::string(kMiB, 'x'));
    open.append(changes);
    open.commit_all();
  }
  open.wait([&] { return open.state().last - open.state().trimmed <= 8; });
  EXPECT_EQ(open.verify(), "");
}

// Rewrites every file after each round of random changes, with keys that are cut and inserted again.
TEST(TableFiles, DroppingDeadRowsNeverChangesWhatIsRead) {
  using journal::Family;
  const TempDir folder;
  journal::Database database(folder / "journal", journal::Database::Mode::kCreate);
  journal::Database::Batch batch(database);
  std::seed_seq seed{14};
  std::mt19937 random(seed);
  Contents expected;
  std::uint64_t dropped = 0;
  for (int round = 0; round < 25; ++round) {
    for (int change = 0; change < 60; ++change) {
      const std::string key = row_key(0, static_cast<int>(random() % 200));
      if (expected.erase(key) > 0) {
        batch.erase_single(Family::kMessages, key);
      } else {
        batch.put(Family::kMessages, key, expected[key] = fmt::format("{} {}", round, change));
      }
    }
    batch.write(false);
    database.tables().flush(Family::kMessages, true);
    for (const journal::TableFile& file : database.tables().list(Family::kMessages)) {
      const journal::DeadRows dead = database.tables().find_dead_rows(file);
      if (dead.runs.empty() || random() % 2 == 0) continue;
      std::vector<std::string> outputs;
      ASSERT_EQ(database.tables().drop_dead_rows(file, dead, outputs), journal::TableFiles::Rewrite::kDone);
      dropped += dead.bytes;
      for (const std::string& name : outputs)
        EXPECT_EQ(database.tables().find_dead_rows({.name = name, .last_key = file.last_key}).bytes, 0);
    }
    Contents found;
    database.scan(Family::kMessages, {}, {}, [&](std::string_view key, std::string_view value) {
      return found.emplace(key, value).second;
    });
    ASSERT_EQ(found, expected) << "round " << round;
  }
  EXPECT_GT(dropped, 0);
}

// Opens the journal's RocksDB directly, and passes its families' handles.
void with_rocksdb(
    OpenJournal& open,
    const std::function<void(rocksdb::DB&, std::vector<rocksdb::ColumnFamilyHandle*>&)>& change) {
  open.close();
  const journal::Environment environment;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(rocksdb::DB::Open(journal::database_options(environment), open.data_dir() / "journal",
                                journal::family_options(), &families, &opened)
                  .ok());
  const std::unique_ptr<rocksdb::DB> db(opened);
  change(*db, families);
  for (auto* family : families) ASSERT_TRUE(db->DestroyColumnFamilyHandle(family).ok());
}

TEST(JournalOpening, AnUnknownFamilyIsNotDamage) {
  OpenJournal open;
  with_rocksdb(open, [](rocksdb::DB& db, auto& families) {
    ASSERT_TRUE(db.CreateColumnFamily({}, "newer", &families.emplace_back()).ok());
  });
  EXPECT_THAT(open.try_open(), testing::AllOf(HasSubstr("newer"), HasSubstr("another version"),
                                              testing::Not(HasSubstr("rejoin"))));
}

TEST(JournalOpening, AMissingFamilyIsDamage) {
  OpenJournal open;
  with_rocksdb(
      open, [](rocksdb::DB& db, auto& families) { ASSERT_TRUE(db.DropColumnFamily(families.back()).ok()); });
  EXPECT_THAT(open.try_open(), HasSubstr("is damaged"));
}

}  // namespace
}  // namespace baton::test
