#pragma once

#include <rocksdb/file_system.h>

#include <exception>
#include <memory>
#include <string_view>

#include "journal/files.h"

namespace baton::journal {

// The real file system, but RocksDB's write-ahead logs go through wal_file.h. It never sees their filler.
std::shared_ptr<rocksdb::FileSystem> make_wal_file_system();

inline bool is_wal(std::string_view name) { return name.ends_with(".log"); }

// No exception may pass through RocksDB.
template <typename Step>
rocksdb::IOStatus as_status(const Step& step) {
  try {
    step();
    return {};
  } catch (const Damaged& finding) {
    return rocksdb::IOStatus::Corruption(finding.what());
  } catch (const std::exception& failure) {
    return rocksdb::IOStatus::IOError(failure.what());
  }
}

}  // namespace baton::journal
