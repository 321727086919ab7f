#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "journal/files.h"

// A file to which RocksDB appends records: a write-ahead log (WAL) or a manifest.
//
// If such a file or its end is lost, RocksDB opens with older data and reports nothing. So each has a guard:
// a small file beside it, which says that it must exist and how much of it was synced. The guard itself is
// synced only now and then, so a power cut can lower that length.
//
// A sync that makes a file longer must also write the file's metadata, which nearly doubles the time of a
// small one. So while its syncs are small, a WAL is lengthened ahead of them with filler, which they
// overwrite.
namespace baton::journal {

// For any thread: RocksDB also syncs from the one that flushes.
class GuardedFile {
 public:
  explicit GuardedFile(const Path& path);

  void append(std::string_view bytes);
  void sync();
  void sync_guard();
  // Without the filler.
  [[nodiscard]] std::uint64_t length() const { return length_; }
  [[nodiscard]] std::uint64_t synced_length() const { return synced_; }

 private:
  std::mutex mutex_;
  File file_;
  File guard_;
  const bool fills_;
  std::atomic<std::uint64_t> length_ = 0;
  std::atomic<std::uint64_t> synced_ = 0;
  std::uint64_t surely_guarded_ = 0;
  std::uint64_t filled_ = 0;
  std::uint64_t small_syncs_in_a_row_ = 0;
};

// The offset at which the file's whole records end. Nobody may be writing the file. Throws Damaged if that is
// less than what was synced, or if what follows is neither filler nor a write that a crash left unfinished.
std::uint64_t whole_length(const Path& path);

bool is_wal(const Path& path);
bool is_guarded(const Path& path);
// Must be called before the file itself is removed.
void remove_guard(const Path& path);
// Throws Damaged if a guard's file is missing.
void check_guards(const Path& directory);

}  // namespace baton::journal
