#pragma once

namespace rocksdb {
class Env;
}

namespace baton::journal {

// RocksDB's way to the disk. Its write-ahead logs and manifests go through guarded_file.h.
rocksdb::Env* environment();

}  // namespace baton::journal
