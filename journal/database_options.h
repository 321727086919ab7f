#pragma once

#include <rocksdb/db.h>

#include <cstddef>
#include <vector>

namespace baton::journal {

// Messages' keys of this size are inserted with a hint. No range deletion may start with one: RocksDB 7.8
// would use the same hint in its other skip list, and corrupt both.
inline constexpr std::size_t kHintedKeyBytes = 18;

rocksdb::DBOptions database_options();
// In the order of Family.
std::vector<rocksdb::ColumnFamilyDescriptor> family_options();

}  // namespace baton::journal
