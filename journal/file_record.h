#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"

// What is inside a write-ahead log or manifest. RocksDB writes blocks of records, each a checksum, a length,
// a type and a payload. None crosses a block. Our filler may follow the last.
namespace baton::journal {

inline constexpr std::size_t kFileBlockBytes = 32 * kKiB;
inline constexpr std::size_t kRecordHeaderBytes = 7;
inline constexpr std::uint64_t kMostFillerBytes = 512 * kKiB;

// The filler that belongs at that offset of a file, up to the last whole word within kMostFillerBytes.
std::string_view filler_from(std::uint64_t offset);

// A record, as its header describes it.
class FileRecord {
 public:
  // `block` has a whole header at `start`.
  FileRecord(std::string_view block, std::size_t start);

  [[nodiscard]] std::size_t end() const { return payload_ + size_; }
  [[nodiscard]] bool whole() const { return sums_up_with(size_); }
  // For a record that is not whole: whether a crash during its write explains that.
  [[nodiscard]] bool unfinished() const;

 private:
  [[nodiscard]] bool sums_up_with(std::size_t size) const;
  [[nodiscard]] bool has_unwritten_sector(std::size_t from, std::size_t to) const;

  std::string_view block_;
  std::size_t start_;
  std::size_t payload_;
  std::size_t size_;
};

}  // namespace baton::journal
