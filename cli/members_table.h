#pragma once

#include <string>

#include "broker/admin/json.h"

namespace baton::cli {

// Prints an empty line and a table of the members registered in ZooKeeper, or nothing if there are none.
// `lock` is the member that holds the lock, or null.
void print_members(const Json& members, const Json& lock);

// "copying the journal: 3 MiB of 2 GiB"
std::string shown_checkpoint(const Json& checkpoint);
// Of the answer to `site status`: "12 entries, 80 ms".
std::string shown_lag(const Json& site);

}  // namespace baton::cli
