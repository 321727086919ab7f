#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/output.h"

// Long lists, which the live member filters, sorts and divides into pages.
namespace baton::cli {

// --filter, --sort, --order, --page and --page-size. The texts complete their help.
Command& with_listing(Command& command, const std::string& filtered_by, const std::string& sort_keys);

// Asks with those options and `fields`, and prints a table, or else `none`.
Exit print_listing(const Arguments& arguments, const std::string& path, Json fields, const char* none,
                   const std::vector<std::string>& headings,
                   const std::function<std::vector<std::string>(const Json&)>& row);

std::string with_query(std::string path, const Json& fields);
// Of a consumer or a connection.
std::string shown_prefetch(const Json& holder);

}  // namespace baton::cli
