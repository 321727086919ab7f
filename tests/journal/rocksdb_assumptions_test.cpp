#include <dlfcn.h>
#include <gmock/gmock.h>
#include <isa-l/crc.h>
#include <rocksdb/db.h>
#include <rocksdb/slice_transform.h>

#include <set>

#include "journal/database.h"
#include "journal/database_options.h"
#include "journal/file_record.h"
#include "journal/guarded_file.h"
#include "tests/journal/open_journal.h"

// The journal relies on three things that RocksDB does not promise. With a version of RocksDB in which one of
// them no longer holds, its test fails.
namespace {

thread_local std::uint64_t bytes_summed_by_isal = 0;

}  // namespace

// Takes the place of ISA-L's function in this program, in order to count its use.
extern "C" unsigned int crc32_iscsi(unsigned char* buffer, int len, unsigned int init_crc) {
  static auto* const real = reinterpret_cast<decltype(&crc32_iscsi)>(dlsym(RTLD_NEXT, "crc32_iscsi"));
  bytes_summed_by_isal += len;
  return real(buffer, len, init_crc);
}

namespace baton::test {
namespace {

class RocksDbAssumptions : public testing::Test {
 protected:
  using Family = journal::Family;

  TempDir folder;
  const std::filesystem::path directory = folder / "journal";
  std::optional<journal::Database> database{std::in_place, directory, journal::Database::Mode::kCreate};
};

// checksums_test.cpp shows that the two functions agree.
TEST_F(RocksDbAssumptions, ItCallsOurChecksumFunctionForWhatItLogs) {
  journal::Database::Batch batch(*database);
  batch.put(Family::kMessages, "key", std::string(kMiB, 'x'));
  const std::uint64_t before = bytes_summed_by_isal;
  batch.write(false);
  EXPECT_GE(bytes_summed_by_isal - before, kMiB);
}

// wal_test.cpp shows that RocksDB recovers from such a file without seeing the filler.
TEST_F(RocksDbAssumptions, ItsLogsHaveOurGuardsAndTheRecordsThatWeParse) {
  journal::Database::Batch batch(*database);
  // Among these writes are ones that end at each of the last bytes of a block, where no header fits.
  for (std::size_t left = 0; left <= journal::kRecordHeaderBytes + 64; ++left) {
    const std::uint64_t used = std::filesystem::file_size(largest_file(folder.path(), ".log"));
    batch.put(Family::kMessages, std::to_string(100 + left),
              std::string(3 * journal::kFileBlockBytes - used % journal::kFileBlockBytes - left, 'x'));
    batch.write(true);
  }

  int guarded = 0;
  for (const std::string& name : journal::names_in(directory)) {
    const std::filesystem::path path = directory / name;
    if (name.ends_with(".needed")) continue;
    if (!journal::is_guarded(path)) {
      // Any other file might be appended to as well, and would then need a guard.
      EXPECT_THAT(name, testing::MatchesRegex("CURRENT|IDENTITY|LOCK|FORMAT|OPTIONS-[0-9]+|.*\\.sst"));
      continue;
    }
    ++guarded;
    const std::uint64_t size = std::filesystem::file_size(path);
    EXPECT_EQ(journal::whole_length(path), size) << name;
    EXPECT_EQ(ByteReader(read_file(path.string() + ".needed")).fixed<std::uint64_t>(), size) << name;
  }
  EXPECT_EQ(guarded, 2);  // The write-ahead log and the manifest.
}

// Records the keys about which RocksDB asks, and gives no hint for any.
class KeySpy final : public rocksdb::SliceTransform {
 public:
  mutable std::set<std::string> keys;

  [[nodiscard]] bool InDomain(const rocksdb::Slice& key) const override {
    keys.insert(key.ToString());
    return false;
  }
  [[nodiscard]] rocksdb::Slice Transform(const rocksdb::Slice& key) const override { return key; }
  [[nodiscard]] const char* Name() const override { return "KeySpy"; }
};

// If RocksDB added its own suffix to them, keys of another size would get hints, range deletions among them.
TEST_F(RocksDbAssumptions, ItChoosesAnInsertHintByOurKeyAlone) {
  database.reset();
  const journal::Environment environment;
  auto families = journal::family_options();
  const auto spy = std::make_shared<KeySpy>();
  auto& extractor = families.back().options.memtable_insert_with_hint_prefix_extractor;
  EXPECT_TRUE(extractor->InDomain(std::string(journal::kHintedKeyBytes, 'k')));
  EXPECT_FALSE(extractor->InDomain(std::string(journal::kHintedKeyBytes + 1, 'k')));
  extractor = spy;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(
      rocksdb::DB::Open(journal::database_options(environment), directory, families, &handles, &opened).ok());
  const std::unique_ptr<rocksdb::DB> db(opened);
  EXPECT_TRUE(db->Put({}, handles.back(), "key", "value").ok());
  EXPECT_TRUE(db->DeleteRange({}, handles.back(), "from", "to").ok());
  spy->keys.erase("from");  // Later versions give range deletions no hint.
  EXPECT_THAT(spy->keys, testing::ElementsAre("key"));
  for (auto* handle : handles) EXPECT_TRUE(db->DestroyColumnFamilyHandle(handle).ok());
}

TEST_F(RocksDbAssumptions, RangeDeletionsAmongHintedInsertsRemoveExactlyTheirKeys) {
  const auto key = [](int number) { return fmt::format("{:0{}}", number, journal::kHintedKeyBytes); };
  journal::Database::Batch batch(*database);
  std::vector<std::string> expected;
  for (int first = 0; first < 1000; first += 10) {
    for (int i = 0; i < 10; ++i) batch.put(Family::kMessages, key(first + i), "");
    batch.erase_range(Family::kMessages, key(first + 1), key(first + 9));
    batch.write(false);
    expected.insert(expected.end(), {key(first), key(first + 9)});
  }
  std::vector<std::string> found;
  database->scan(Family::kMessages, {}, {}, [&](std::string_view row, std::string_view /*value*/) {
    found.emplace_back(row);
    return found.size() <= expected.size();
  });
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace baton::test
