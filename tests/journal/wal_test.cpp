#include <gmock/gmock.h>
#include <rocksdb/env.h>

#include <fstream>

#include "journal/environment.h"
#include "journal/guarded_file.h"
#include "tests/journal/open_journal.h"

namespace baton::test {
namespace {

constexpr std::size_t kSector = 512;

// A journal whose syncs have been small for long enough that its write-ahead log has filler.
class FilledWal : public testing::Test {
 protected:
  FilledWal() {
    for (int i = 0; i < 20; ++i) write_synced(std::string(40, '\0'));
    wal = largest_file(open.data_dir(), ".log");
  }

  void write_synced(const std::string& body) {
    open.insert(std::to_string(++written), body);
    open.sync();
  }

  // The length of a write-ahead log with these bytes, whose guard a power cut has emptied.
  std::uint64_t length_with(std::string_view bytes) {
    write_file(scratch, bytes);
    return journal::whole_length(scratch);
  }

  [[nodiscard]] std::string guard() const { return wal.string() + ".needed"; }

  // Ends the journal as a crash would that left these bytes in the write-ahead log and its guard.
  void crash_leaving(const std::string& bytes, const std::string& guarded) {
    open.crash();
    write_file(wal, bytes);
    write_file(guard(), guarded);
  }

  OpenJournal open;
  TempDir folder;
  std::filesystem::path scratch = folder.path() / "000001.log";
  std::filesystem::path wal;
  std::size_t written = 0;
};

TEST_F(FilledWal, SmallSyncsDoNotLengthenTheFileAndLargeOnesGetNoFiller) {
  const auto size = std::filesystem::file_size(wal);
  const auto length = journal::whole_length(wal);
  write_synced("small");
  EXPECT_EQ(std::filesystem::file_size(wal), size);
  EXPECT_GT(journal::whole_length(wal), length);

  write_synced(std::string(100'000, 'l'));
  write_synced("small");
  EXPECT_EQ(std::filesystem::file_size(wal), journal::whole_length(wal));
}

TEST_F(FilledWal, WhicheverSectorsOfTheLastWriteArriveTheLogEndsBeforeOrAfterIt) {
  // Each round moves the write by a prime, so that its header and its end meet the sectors' borders.
  const auto first_size = std::filesystem::file_size(wal);
  for (std::size_t round = 0; round < 540; ++round) {
    // Where the write makes the file longer, a lost sector reads as zeros.
    const std::string before = read_file(wal) + std::string(4 * kSector, '\0');
    const auto start = journal::whole_length(wal);
    write_synced(std::string(700 + round * 7 % 512, round % 2 == 0 ? '\0' : 'm'));
    const auto end = journal::whole_length(wal);
    const std::string after = read_file(wal).substr(0, end + 2 * kSector);
    const std::size_t first = start / kSector;
    const std::size_t sectors = (end - 1) / kSector - first + 1;

    // Only the last block or two matter, and each block stands alone.
    const std::size_t skipped = start - start % (32 * kKiB);
    for (std::size_t lost = 1; lost < std::size_t{1} << sectors; ++lost) {
      std::string torn = after;
      for (std::size_t i = 0; i < sectors; ++i) {
        const std::size_t at = (first + i) * kSector;
        if ((lost >> i & 1) != 0) torn.replace(at, kSector, before, at, kSector);
      }
      if (torn == after) continue;
      const auto length = skipped + length_with(std::string_view(torn).substr(skipped));
      ASSERT_TRUE(length >= start && length < end) << "round " << round << ", lost sectors " << lost;
    }
  }
  EXPECT_GT(std::filesystem::file_size(wal), first_size);
}

TEST_F(FilledWal, AWriteWithAHoleIsDroppedAndAllBeforeItStays) {
  open.commit_all();
  write_synced("the last that was acknowledged");
  const LogIndex last = open.state().last;
  const std::string before = read_file(wal);
  const std::string guarded = read_file(guard());
  const std::size_t hole = (journal::whole_length(wal) / kSector + 2) * kSector;
  write_synced(std::string(40'000, 't'));
  crash_leaving(read_file(wal).replace(hole, kSector, before, hole, kSector), guarded);

  open.reopen();
  EXPECT_EQ(open.state().last, last);
  EXPECT_EQ(open.contents(Table::kMessages).size(), written - 1);
  EXPECT_EQ(open.verify(), "");
}

TEST_F(FilledWal, AFlippedBitIsDamageEvenWithoutTheGuard) {
  const auto length = journal::whole_length(wal);
  for (const std::size_t filler : {std::size_t{0}, 2 * kSector}) {
    std::string bytes = read_file(wal).substr(0, length + filler);
    ASSERT_EQ(length_with(bytes), length);
    std::fstream file(scratch, std::ios::in | std::ios::out | std::ios::binary);
    const auto put = [&](std::size_t at, int byte) {
      file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte)).flush();
    };
    for (std::size_t at = 0; at < length; put(at, bytes[at]), ++at) {
      for (int bit = 0; bit < 8; ++bit) {
        put(at, bytes[at] ^ (1 << bit));
        ASSERT_THROW(journal::whole_length(scratch), journal::Damaged) << "byte " << at << ", bit " << bit;
      }
    }
  }
}

TEST_F(FilledWal, ASyncedSectorThatLooksUnwrittenIsDamage) {
  const std::string whole = read_file(wal);
  const std::string guarded = read_file(guard());
  for (const std::string& sector : {std::string(kSector, '\0'), whole.substr(whole.size() - kSector)}) {
    crash_leaving(std::string(whole).replace(0, kSector, sector), guarded);
    EXPECT_THAT(open.try_open(), testing::AllOf(testing::HasSubstr("is damaged"),
                                                testing::HasSubstr("at byte 0 of the write-ahead log")));
  }
}

TEST_F(FilledWal, TheFillerIsThatOfFormat1) {
  EXPECT_THAT(read_file(wal), testing::EndsWith("\xf5unused\xfa\xf5unused\xfa"));
}

TEST_F(FilledWal, RocksDbSeesTheRecordsAloneWhetherOrNotItIsBeingWritten) {
  const std::string records = read_file(wal).substr(0, journal::whole_length(wal));
  write_file(scratch, read_file(wal));
  const journal::Environment environment;
  for (const auto& path : {wal, scratch}) {
    std::uint64_t size = 0;
    std::string bytes;
    ASSERT_TRUE(environment.env->GetFileSize(path, &size).ok());
    ASSERT_TRUE(rocksdb::ReadFileToString(environment.env.get(), path, &bytes).ok());
    EXPECT_EQ(size, records.size());
    EXPECT_TRUE(bytes == records);
  }
}

TEST(WalSwitch, TheUnsyncedEndOfTheOlderOneBecomesSyncedAndGuarded) {
  const TempDir folder;
  const journal::Environment environment;
  std::unique_ptr<rocksdb::WritableFile> older;
  std::unique_ptr<rocksdb::WritableFile> newer;
  ASSERT_TRUE(environment.env->NewWritableFile(folder / "000001.log", &older, {}).ok());
  ASSERT_TRUE(older->Append("torn").ok());
  std::uint64_t for_a_checkpoint = 1;
  ASSERT_TRUE(environment.env->GetFileSize(folder / "000001.log", &for_a_checkpoint).ok());
  EXPECT_EQ(for_a_checkpoint, 0);
  EXPECT_EQ(journal::whole_length(folder / "000001.log"), 0);
  ASSERT_TRUE(environment.env->NewWritableFile(folder / "000002.log", &newer, {}).ok());
  EXPECT_THROW(journal::whole_length(folder / "000001.log"), journal::Damaged);
}

TEST_F(FilledWal, CheckpointsAreWholeWhileItIsWritten) {
  for (int round = 0; round < 5; ++round) {
    open.commit_all();
    const LogIndex last = open.state().last;
    std::unique_ptr<Checkpoint> made;
    open.log().checkpoint([&](std::unique_ptr<Checkpoint> checkpoint) { made = std::move(checkpoint); });
    while (!made) write_synced("meanwhile");
    OpenJournal follower;
    ASSERT_EQ(follower.install(open.bytes_of(*made)), "");
    EXPECT_GE(follower.state().last, last);
  }
}

}  // namespace
}  // namespace baton::test
