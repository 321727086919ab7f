#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "cli/command.h"
#include "cli/output.h"
#include "config/policy.h"

// A policy on the command line.
namespace baton::cli {

// An option for each field, and --unset.
Command& with_policy(Command& command, bool for_addresses = false);
// Those that were given, under the API's names.
Json policy_from(const Arguments& arguments);
// The same for other options: --max-bytes becomes max_bytes.
Json fields_from(const Arguments& arguments, std::initializer_list<std::string_view> options);

// A field of a policy in an answer, for people. Empty if the answer lacks it.
std::string shown_field(const Json& policy, const config::PolicyField& field);

}  // namespace baton::cli
