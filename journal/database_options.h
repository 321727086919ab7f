#pragma once

#include <rocksdb/db.h>

#include <vector>

namespace baton::journal {

rocksdb::DBOptions database_options();
// In the order of Family.
std::vector<rocksdb::ColumnFamilyDescriptor> family_options();

}  // namespace baton::journal
