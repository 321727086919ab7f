#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/output.h"

// What the commands for policies, diverts, users and rights have in common.
namespace baton::cli {

// `collection`, and then the argument called `label`.
std::string named_path(const std::string& collection, const Arguments& arguments, const char* label);
// Prints a table with one row for each item of the collection, or else `none`.
Exit list_from(const Arguments& arguments, const std::string& collection, const char* none,
               const std::vector<std::string>& headings,
               const std::function<std::vector<std::string>(const Json&)>& row);
// `what` completes "Deleted ... NAME".
Exit delete_named(const Arguments& arguments, const std::string& collection, const char* label,
                  const char* what);

}  // namespace baton::cli
