#include "journal/file_record.h"

#include <bit>
#include <string>

#include "journal/checksums.h"

namespace baton::journal {
namespace {

// Part of the stored format. It repeats from the start of the file, and is rarer in messages than zeros.
constexpr std::string_view kFillerWord = "\xf5unused\xfa";
// What a disk writes whole or not at all.
constexpr std::size_t kSectorBytes = 512;
constexpr std::size_t kSumBytes = 4;
constexpr std::size_t kSizeBytes = 2;

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    number |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return number;
}

}  // namespace

std::string_view filler_from(std::uint64_t offset) {
  static const std::string filler = [] {
    std::string words;
    while (words.size() < kMostFillerBytes) words += kFillerWord;
    return words;
  }();
  return std::string_view(filler).substr(offset % kFillerWord.size());
}

FileRecord::FileRecord(std::string_view block, std::size_t start)
    : block_(block),
      start_(start),
      payload_(start + kRecordHeaderBytes),
      size_(little_endian(block.substr(start + kSumBytes, kSizeBytes))) {}

bool FileRecord::unfinished() const {
  if (has_unwritten_sector(start_, payload_)) return true;
  // A flipped bit in the size would also make it reach into the filler, or past the end of the file.
  for (std::size_t bit = 0; bit < 8 * kSizeBytes; ++bit)
    if (sums_up_with(size_ ^ (std::size_t{1} << bit))) return false;
  return end() <= kFileBlockBytes && (end() > block_.size() || has_unwritten_sector(payload_, end()));
}

bool FileRecord::sums_up_with(std::size_t size) const {
  if (payload_ + size > block_.size()) return false;
  constexpr std::uint32_t kRocksDbMask = 0xa282ead8;
  const std::uint32_t sum = crc32c(block_.substr(payload_ - 1, size + 1));
  return std::rotr(sum, 15) + kRocksDbMask == little_endian(block_.substr(start_, kSumBytes));
}

// A sector that was never written still holds filler. Where the write made the file longer, some file systems
// leave zeros.
bool FileRecord::has_unwritten_sector(std::size_t from, std::size_t to) const {
  while (from < to) {
    const std::string_view rest = block_.substr(from, kSectorBytes - from % kSectorBytes);
    if (filler_from(from).starts_with(rest) || rest.find_first_not_of('\0') == std::string_view::npos)
      return true;
    from += rest.size();
  }
  return false;
}

}  // namespace baton::journal
