#pragma once

#include "broker/admin/json.h"

namespace baton::cli {

// ZooKeeper's registry after an empty line, or nothing if it is empty. `lock` is its holder, or null.
void print_members(const Json& members, const Json& lock);

}  // namespace baton::cli
