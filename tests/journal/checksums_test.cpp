#include "journal/checksums.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

namespace baton::test {
namespace {

TEST(Checksums, GiveTheStandardCheckValuesInOnePieceOrTwo) {
  EXPECT_EQ(journal::crc32("123456789"), 0xcbf43926);
  EXPECT_EQ(journal::crc32("6789", journal::crc32({}, journal::crc32("12345"))), 0xcbf43926);
  EXPECT_EQ(journal::crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(journal::crc32c("6789", journal::crc32c({}, journal::crc32c("12345"))), 0xe3069283);
}

TEST(Checksums, RocksDbGetsOursAndItAgreesWithItsOwn) {
  using Extend = std::uint32_t(std::uint32_t, const char*, std::size_t);
  constexpr const char* kSymbol = "_ZN7rocksdb6crc32c6ExtendEjPKcm";
  auto* const linked = reinterpret_cast<Extend*>(dlsym(RTLD_DEFAULT, kSymbol));
  auto* const theirs = reinterpret_cast<Extend*>(dlsym(RTLD_NEXT, kSymbol));
  ASSERT_NE(theirs, nullptr);
  ASSERT_NE(linked, theirs);

  std::mt19937 random(1);
  std::string bytes(40'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  for (std::size_t size = 0; size < 33'000; size += 1 + size / 300) {
    const char* start = bytes.data() + random() % 64;
    const std::uint32_t so_far = random();
    ASSERT_EQ(linked(so_far, start, size), theirs(so_far, start, size)) << size << " bytes";
  }
}

}  // namespace
}  // namespace baton::test
