#include <gmock/gmock.h>

#include <fstream>

#include "journal/wal_file.h"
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

  // The length of a write-ahead log with these bytes.
  std::uint64_t length_with(std::string_view bytes) {
    write_file(scratch, bytes);
    return journal::wal_length(scratch);
  }

  // Ends the journal as a power cut would that left these bytes in the write-ahead log.
  void crash_leaving(const std::string& bytes) {
    const Contents files = files_under(open.data_dir());
    open.close();
    std::filesystem::remove_all(open.data_dir());
    for (const auto& [name, content] : files) write_file(open.data_dir() / name, content);
    write_file(wal, bytes);
  }

  OpenJournal open;
  TempDir folder;
  std::filesystem::path scratch = folder.path() / "000001.log";
  std::filesystem::path wal;
  std::size_t written = 0;
};

TEST_F(FilledWal, SmallSyncsDoNotLengthenTheFileAndLargeOnesGetNoFiller) {
  const auto size = std::filesystem::file_size(wal);
  const auto length = journal::wal_length(wal);
  write_synced("small");
  EXPECT_EQ(std::filesystem::file_size(wal), size);
  EXPECT_GT(journal::wal_length(wal), length);

  write_synced(std::string(size, 'l'));
  write_synced("small");
  EXPECT_EQ(std::filesystem::file_size(wal), journal::wal_length(wal));
}

TEST_F(FilledWal, WhicheverSectorsOfTheLastWriteArriveTheLogEndsBeforeOrAfterIt) {
  // Each round moves the write by a prime, so that its header and its end meet the sectors' borders.
  for (std::size_t round = 0; round < 300; ++round) {
    const std::string before = read_file(wal);
    const auto start = journal::wal_length(wal);
    write_synced(std::string(700 + round * 7 % 512, round % 2 == 0 ? '\0' : 'm'));
    const auto end = journal::wal_length(wal);
    const std::string after = read_file(wal).substr(0, end + 2 * kSector);
    const std::size_t first = start / kSector;
    const std::size_t sectors = (end - 1) / kSector - first + 1;
    ASSERT_EQ(before.size(), std::filesystem::file_size(wal));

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
}

TEST_F(FilledWal, AWriteWithAHoleIsDroppedAndAllBeforeItStays) {
  open.commit_all();
  write_synced("the last that was acknowledged");
  const LogIndex last = open.state().last;
  const std::string before = read_file(wal);
  const std::size_t hole = (journal::wal_length(wal) / kSector + 2) * kSector;
  write_synced(std::string(40'000, 't'));
  crash_leaving(read_file(wal).replace(hole, kSector, before, hole, kSector));

  open.reopen();
  EXPECT_EQ(open.state().last, last);
  EXPECT_EQ(open.contents(Table::kMessages).size(), written - 1);
  EXPECT_EQ(open.verify(), "");
}

TEST_F(FilledWal, EveryFlippedBitInARecordIsDamage) {
  const auto length = journal::wal_length(wal);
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
        ASSERT_THROW(journal::wal_length(scratch), journal::Damaged) << "byte " << at << ", bit " << bit;
      }
    }
  }
}

TEST_F(FilledWal, ZerosAreDamageUnlessNothingFollowsThem) {
  const std::string whole = read_file(wal);
  const auto length = journal::wal_length(wal);
  EXPECT_EQ(length_with(whole.substr(0, length) + std::string(100'000, '\0')), length);

  crash_leaving(std::string(whole).replace(0, kSector, kSector, '\0'));
  EXPECT_THAT(open.try_open(), testing::AllOf(testing::HasSubstr("is damaged"),
                                              testing::HasSubstr("at byte 0 of the write-ahead log")));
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
