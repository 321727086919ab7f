#pragma once

#include "broker/admin/json.h"

namespace baton::cli {

// Prints an empty line and a table of the members registered in ZooKeeper, or nothing if there are none.
// `lock` is the member that holds the lock, or null.
void print_members(const Json& members, const Json& lock);

}  // namespace baton::cli
