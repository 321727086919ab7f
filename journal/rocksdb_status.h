#pragma once

#include <rocksdb/io_status.h>

#include <string_view>

#include "journal/files.h"

namespace baton::journal {

// Throws Damaged or an Error.
inline void expect_ok(const rocksdb::Status& status) {
  if (status.ok()) return;
  if (status.IsCorruption() || status.IsPathNotFound()) throw Damaged("{}", status.ToString());
  throw Error("the journal's disk failed: {}", status.ToString());
}

inline constexpr std::string_view kNoRoomToCompact = "the disk has no room for this compaction";

// An error that ends only the compaction: RocksDB deletes its output, and goes on taking writes.
inline rocksdb::IOStatus no_room_to_compact() {
  auto status = rocksdb::IOStatus::IOError(kNoRoomToCompact);
  status.SetRetryable(true);
  return status;
}

inline bool is_no_room_to_compact(const rocksdb::Status& status) {
  return status.IsIOError() && status.ToString().find(kNoRoomToCompact) != std::string::npos;
}

}  // namespace baton::journal
