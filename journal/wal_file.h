#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "journal/files.h"

// One of RocksDB's write-ahead logs (WALs) on the disk: its records, and perhaps filler after them.
//
// A sync that makes a file longer must also write the file's metadata, which nearly doubles the time of a
// small one. So while syncs are small, the file is lengthened ahead of them with filler, which they
// overwrite. Filler is not zeros, so that a sector which a power cut kept from being written can be told from
// a damaged one.
namespace baton::journal {

// For any thread: RocksDB also syncs from the one that flushes.
class WalWriter {
 public:
  explicit WalWriter(const Path& path) : file_(File::create(path)) {}

  void append(std::string_view bytes);
  void sync();
  // Without the filler.
  [[nodiscard]] std::uint64_t length() const { return length_; }

 private:
  std::mutex mutex_;
  File file_;
  std::atomic<std::uint64_t> length_ = 0;
  std::uint64_t synced_ = 0;
  std::uint64_t filled_ = 0;
  std::uint64_t small_syncs_in_a_row_ = 0;
};

// Where the whole records of a WAL that nobody is writing end. Throws Damaged unless what follows them is
// filler, or a write that a crash left unfinished.
std::uint64_t wal_length(const Path& path);

}  // namespace baton::journal
