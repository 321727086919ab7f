#pragma once

#include <memory>

namespace rocksdb {
class Env;
class EventListener;
}  // namespace rocksdb

namespace baton::journal {

class Space;

// One database's way to the disk, which must outlive it. Write-ahead logs and manifests go through
// guarded_file.h, and every write may draw on the reserve.
struct Environment {
  // With `space`, tables are accounted there, and a compaction is given up before it fills the disk.
  explicit Environment(Space* space = nullptr);
  ~Environment();

  std::unique_ptr<rocksdb::Env> env;
  std::shared_ptr<rocksdb::EventListener>
      listener;  // The database needs it to tell compactions from flushes.
};

}  // namespace baton::journal
