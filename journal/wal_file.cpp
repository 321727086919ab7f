#include "journal/wal_file.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>

#include "base/bytes.h"
#include "journal/checksums.h"

namespace baton::journal {
namespace {

// Part of the stored format. It repeats from the start of the file.
constexpr std::string_view kFillerWord = "\xf5unused\xfa";
// Filling costs as much as writing, so it pays only for syncs that are mostly waiting.
constexpr std::uint64_t kSmallSyncBytes = 48 * kKiB;
constexpr std::uint64_t kSmallSyncsBeforeFilling = 16;
constexpr std::size_t kFillBytes = 512 * kKiB;
// What a disk writes whole or not at all.
constexpr std::size_t kSectorBytes = 512;

// RocksDB's layout: blocks of records, each a checksum, a length, a type and a payload. None crosses a block.
constexpr std::size_t kWalBlockBytes = 32 * kKiB;
constexpr std::size_t kSumBytes = 4;
constexpr std::size_t kSizeBytes = 2;
constexpr std::size_t kRecordHeaderBytes = kSumBytes + kSizeBytes + 1;

std::string_view filler_from(std::uint64_t offset) {
  static const std::string filler = [] {
    std::string words;
    while (words.size() < kFillBytes) words += kFillerWord;
    return words;
  }();
  return std::string_view(filler).substr(offset % kFillerWord.size());
}

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
    number = number << 8 | static_cast<unsigned char>(*byte);
  return number;
}

// A record, as its header describes it.
class WalRecord {
 public:
  WalRecord(std::string_view block, std::size_t start)
      : block_(block),
        start_(start),
        payload_(start + kRecordHeaderBytes),
        size_(little_endian(block.substr(start + kSumBytes, kSizeBytes))) {}

  [[nodiscard]] std::size_t end() const { return payload_ + size_; }
  [[nodiscard]] bool whole() const { return sums_up_with(size_); }

  // For one that is not whole: a crash explains that.
  [[nodiscard]] bool unfinished() const {
    if (shows_filler(start_, payload_)) return true;
    // A flipped bit in the size would also make it reach into the filler, or past the end of the file.
    for (std::size_t bit = 0; bit < 8 * kSizeBytes; ++bit)
      if (sums_up_with(size_ ^ (std::size_t{1} << bit))) return false;
    return end() <= kWalBlockBytes && (end() > block_.size() || shows_filler(payload_, end()));
  }

 private:
  [[nodiscard]] bool sums_up_with(std::size_t size) const {
    if (payload_ + size > block_.size()) return false;
    constexpr std::uint32_t kRocksDbMask = 0xa282ead8;
    const std::uint32_t sum = crc32c(block_.substr(payload_ - 1, size + 1));
    return std::rotr(sum, 15) + kRocksDbMask == little_endian(block_.substr(start_, kSumBytes));
  }

  // Whether, in any of their sectors, these bytes end in filler.
  [[nodiscard]] bool shows_filler(std::size_t from, std::size_t to) const {
    while (from < to) {
      const std::size_t piece_end = std::min(to, (from / kSectorBytes + 1) * kSectorBytes);
      const std::size_t tail = piece_end - std::min(piece_end - from, kFillerWord.size());
      if (filler_from(tail).starts_with(block_.substr(tail, piece_end - tail))) return true;
      from = piece_end;
    }
    return false;
  }

  std::string_view block_;
  std::size_t start_;
  std::size_t payload_;
  std::size_t size_;
};

// Some file systems can keep a file's new length through a power cut, and lose the bytes.
bool only_zeros_remain(std::string bytes, File& file) {
  for (; !bytes.empty(); bytes = file.read(kWalBlockBytes))
    if (bytes.find_first_not_of('\0') != std::string::npos) return false;
  return true;
}

}  // namespace

void WalWriter::append(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t end = length_ + bytes.size();
  file_.write_at(length_, bytes);
  length_ = end;
  if (end <= filled_ || small_syncs_in_a_row_ < kSmallSyncsBeforeFilling || end - synced_ > kSmallSyncBytes)
    return;
  const std::string_view filler = filler_from(end).substr(0, kFillBytes - end % kWalBlockBytes);
  file_.write_at(end, filler);
  filled_ = end + filler.size();
}

void WalWriter::sync() {
  const std::lock_guard lock(mutex_);
  file_.sync_data();
  small_syncs_in_a_row_ = length_ - synced_ <= kSmallSyncBytes ? small_syncs_in_a_row_ + 1 : 0;
  synced_ = length_;
}

std::uint64_t wal_length(const Path& path) {
  File file = File::open(path);
  for (std::uint64_t offset = 0;; offset += kWalBlockBytes) {
    const std::string block = file.read(kWalBlockBytes);
    std::size_t at = 0;
    while (at + kRecordHeaderBytes <= block.size()) {
      const WalRecord record(block, at);
      if (record.whole()) {
        at = record.end();
      } else if (record.unfinished() || only_zeros_remain(block.substr(at), file)) {
        return offset + at;
      } else {
        throw Damaged("the record at byte {} of the write-ahead log {} fails its checksum", offset + at,
                      path.string());
      }
    }
    if (block.size() < kWalBlockBytes) return offset + at;
  }
}

}  // namespace baton::journal
