#include <gmock/gmock.h>

#include <atomic>
#include <fstream>
#include <random>
#include <thread>

#include "journal/database.h"
#include "tests/journal/open_journal.h"

// Large messages and transactions: how their bytes are shared, and how many copies RocksDB makes of them.
namespace baton::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#elif defined(__has_feature)
// NOLINTNEXTLINE(misc-redundant-expression): both are 0 in a build without sanitizers.
constexpr bool kSanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool kSanitized = false;
#endif

// The number after `name` in a file under /proc/self.
std::uint64_t process_figure(const std::string& file, const std::string& name) {
  std::ifstream in("/proc/self/" + file);
  std::uint64_t number = 0;
  for (std::string word; in >> word;)
    if (word == name && in >> number) return number;
  throw Error("/proc/self/{} has no {}", file, name);
}

class LargeEntryMemory : public testing::Test {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "a sanitizer keeps memory that was freed";
    ASSERT_TRUE(std::ofstream("/proc/self/clear_refs") << "5" << std::flush);  // Resets the peak.
    before_kib_ = process_figure("status", "VmRSS:");
  }

  [[nodiscard]] std::uint64_t peak_growth_mib() const {
    return (process_figure("status", "VmHWM:") - before_kib_) / kKiB;
  }

  // As the live member does, this lets go of the body once it is committed.
  void write(const std::string& key, std::size_t bytes) {
    Changes changes;
    changes.insert(key, "head", std::string(bytes, 'x'));
    open.append(std::move(changes));
    open.commit_all();
  }

  OpenJournal open;

 private:
  std::uint64_t before_kib_ = 0;
};

TEST_F(LargeEntryMemory, AMessageIsWrittenFlushedAndReadInUnderThreeAndAHalfTimesItsSize) {
  write("key", 60 * kMiB);
  open.reopen();
  const auto values = open.answer<Tables::Values>(
      [&](auto done) { open.log().tables().get(Table::kMessages, {"key"}, std::move(done)); });
  EXPECT_EQ(values.at(0).value().size(), 60 * kMiB + 4);
  EXPECT_LT(peak_growth_mib(), 210);
}

TEST_F(LargeEntryMemory, RocksDbHoldsOneOfSeveralMessagesAtATime) {
  const Buffer body(std::string(60 * kMiB, 'x'));
  for (const char* key : {"a", "b", "c"}) {
    Changes changes;
    changes.insert(key, "head", body);
    open.append(std::move(changes));
  }
  open.commit_all();
  open.close();
  EXPECT_LT(peak_growth_mib(), 60 + 210);
}

TEST_F(LargeEntryMemory, ATransactionIsCopiedTwiceAtMost) {
  const Buffer body(std::string(4 * kKiB, 'x'));
  Changes changes;
  for (int i = 0; i < 32 * 1024; ++i) changes.insert(fmt::format("{:018}", i), "head", body);
  open.append(std::move(changes));
  open.commit_all();
  open.close();
  EXPECT_LT(peak_growth_mib(), 2 * 128 + 40);
}

TEST(LargeMessages, AReadLoadsNoMessageFromFilesThatOnlySpanItsKey) {
  using journal::Family;
  constexpr int kFiles = 10;
  const TempDir folder;
  journal::Database database(folder / "journal", journal::Database::Mode::kCreate);
  journal::Database::Batch batch(database);
  for (int file = 0; file < kFiles; ++file) {
    for (const char* queue : {"a", "b"})
      batch.put(Family::kMessages, fmt::format("{}{}", queue, file), std::string(kMiB, 'x'));
    batch.write(false);
    database.tables().flush(Family::kMessages, true);
  }
  const std::uint64_t before = process_figure("io", "rchar:");
  EXPECT_TRUE(database.get(Family::kMessages, "b0"));
  database.scan(Family::kMessages, "b", "c", [](std::string_view key, std::string_view /*value*/) {
    EXPECT_EQ(key, "b0");
    return false;
  });
  EXPECT_LT(process_figure("io", "rchar:") - before, 3 * kMiB);
}

TEST(LargeMessages, AReleasedEntryIsFreedOffTheLoop) {
  std::atomic<std::thread::id> freed_on;
  OpenJournal open;
  const std::string bytes(16 * kMiB, 'x');
  auto entry = std::make_shared<Entry>();
  entry->changes.insert(
      "key", "head",
      {std::shared_ptr<const void>(&bytes, [&](const void*) { freed_on = std::this_thread::get_id(); }),
       bytes});
  open.log().release(std::move(entry));
  open.wait([&] { return freed_on.load() != std::thread::id(); });
  EXPECT_NE(freed_on.load(), std::this_thread::get_id());
}

TEST(Changes, ShareALargeBodyAndCopyASmallOne) {
  const Buffer large(std::string(kMiB, 'L'));
  Changes changes;
  changes.insert("small", "head", "body");
  changes.insert("large", "head", large);
  std::vector<Change> seen;
  changes.for_each([&](const Change& change) { seen.push_back(change); });
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[0].value, "headbody");
  EXPECT_EQ(seen[1].value, "head");
  EXPECT_EQ(static_cast<const void*>(seen[1].body.data()), large.view().data());
}

TEST(Changes, EncodeAlikeWhetherBodiesAreSharedOrNot) {
  std::seed_seq seed{15};
  std::mt19937 random(seed);
  Changes changes;
  std::string expected;
  for (int i = 0; i < 3000; ++i) {
    const std::string key = std::to_string(i);
    const std::string head(random() % 3, 'h');
    const std::string body(random() % (i % 50 == 49 ? 40'000 : 4000), static_cast<char>(i));
    changes.insert(key, head, body);
    expected.push_back(static_cast<char>(Operation::kInsert));
    put_sized(expected, key);
    put_sized(expected, head + body);
  }
  EXPECT_EQ(changes.bytes().size(), expected.size());
  EXPECT_TRUE(changes.bytes().joined() == expected);
  for (const Changes& source : {changes, Changes::parse(expected).value()}) {
    Changes copy;
    source.for_each([&](const Change& change) { copy.add(change); });
    EXPECT_TRUE(copy.bytes().joined() == expected);
  }
}

}  // namespace
}  // namespace baton::test
