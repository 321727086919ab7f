#pragma once

#include <rocksdb/db.h>

#include <cstddef>
#include <vector>

#include "journal/environment.h"

namespace baton::journal {

// Messages' keys of this size are inserted with a hint. No range deletion may start with one: RocksDB 7.8
// would use the same hint in its other skip list, and corrupt both.
inline constexpr std::size_t kHintedKeyBytes = 18;

// With so many files in level 0, RocksDB slows writes down, and then stops them. These are high, since a slow
// read of a backlog is better than a stalled write, which looks like a failed member.
inline constexpr int kLevel0Slowdown = 64;
inline constexpr int kLevel0Stop = 96;

rocksdb::DBOptions database_options(const Environment& environment);
// In the order of Family.
std::vector<rocksdb::ColumnFamilyDescriptor> family_options();

}  // namespace baton::journal
