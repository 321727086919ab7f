#pragma once

#include "journal/files.h"

namespace rocksdb {
class Env;
}

// RocksDB opens without a word, and with older data, when a write-ahead log or the end of its manifest is
// gone. Small files beside its own let us notice that before it opens, and before it cleans up.
namespace baton::journal {

// Keeps an empty NNNNNN.log.needed beside each write-ahead log, and breaks the seal before the manifest
// changes.
rocksdb::Env* guarded_environment();

// Records the checksum of a closed database's manifest.
void seal(const Path& directory);

// Throws Damaged if a needed log is missing, or the manifest is not as it was sealed.
void check_guarded_files(const Path& directory);

}  // namespace baton::journal
