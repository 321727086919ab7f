#pragma once

#include <rocksdb/db.h>

#include <vector>

#include "journal/environment.h"
#include "journal/family.h"

namespace baton::journal {

// RocksDB slows writes down, and then stops them, when level 0 has this many files. The limits are high,
// since reading a backlog slowly is better than a stalled write, which looks like a failed member.
inline constexpr int kLevel0Slowdown = 64;
inline constexpr int kLevel0Stop = 96;

rocksdb::DBOptions database_options(const Environment& environment);
// In the order of Family.
std::vector<rocksdb::ColumnFamilyDescriptor> family_options();

}  // namespace baton::journal
