#pragma once

#include <string>

#include "broker/admin/json.h"

namespace baton::cli {

// Prints an empty line and a table of the members, or nothing if there are none. They are those registered in
// ZooKeeper, and those in the `reports` of a status, which keep a missing member's last position. `lock` is
// the member that holds the lock, or null.
void print_members(const Json& registered, const Json& lock, const Json& reports);
// The same without reports.
void print_members(const Json& registered, const Json& lock);

// "copying the journal: 3 MiB of 2 GiB"
std::string shown_checkpoint(const Json& checkpoint);
// Of the answer to `site status`: "12 entries, 80 ms".
std::string shown_lag(const Json& site);

}  // namespace baton::cli
