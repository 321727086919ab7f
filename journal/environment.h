#pragma once

#include <memory>

namespace rocksdb {
class Env;
class EventListener;
}  // namespace rocksdb

namespace baton::journal {

class SpaceTracker;

// The file system that one database uses. It must outlive the database. Write-ahead logs and manifests go
// through guarded_file.h, and every write may take room from the reserve.
struct Environment {
  // With `space`, tables are accounted there, and a compaction is given up before it fills the disk.
  explicit Environment(SpaceTracker* space = nullptr);
  ~Environment();

  std::unique_ptr<rocksdb::Env> env;
  std::shared_ptr<rocksdb::EventListener>
      listener;  // Must be added to the database's listeners. It tells which files compactions write.
};

}  // namespace baton::journal
