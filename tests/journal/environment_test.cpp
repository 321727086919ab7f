#include "journal/environment.h"

#include <gtest/gtest.h>
#include <rocksdb/env.h>

#include <array>

#include "tests/support/temp_dir.h"

namespace baton::journal {
namespace {

TEST(Environment, AWalThatIsSyncedAfterItWasOpenedCanBeReadUpToItsSize) {
  const test::TempDir folder;
  const std::string wal = folder / "000001.log";
  const Environment environment(nullptr);
  std::unique_ptr<rocksdb::WritableFile> writer;
  std::unique_ptr<rocksdb::SequentialFile> reader;
  ASSERT_TRUE(environment.env->NewWritableFile(wal, &writer, {}).ok());
  ASSERT_TRUE(environment.env->NewSequentialFile(wal, &reader, {}).ok());
  ASSERT_TRUE(writer->Append("synced").ok() && writer->Sync().ok() && writer->Append("not yet").ok());

  std::uint64_t size = 0;
  std::array<char, 100> room{};
  rocksdb::Slice read;
  ASSERT_TRUE(environment.env->GetFileSize(wal, &size).ok());
  ASSERT_TRUE(reader->Read(room.size(), &read, room.data()).ok());
  EXPECT_EQ(read.ToString(), "synced");
  EXPECT_EQ(size, read.size());
}

}  // namespace
}  // namespace baton::journal
