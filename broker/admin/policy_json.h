#pragma once

#include <string>
#include <vector>

#include "broker/admin/request.h"
#include "config/policy.h"

// A policy in requests and answers. `for_addresses` includes the fields that only a pattern can have.
namespace baton::admin {

// With "unset".
std::vector<std::string> policy_field_names(bool for_addresses);
config::PolicyChange policy_in(const Request& request);
std::vector<const config::PolicyField*> unset_in(const Request& request);

// The fields that are set.
Json policy_json(const config::PolicyChange& policy, bool for_addresses);

}  // namespace baton::admin
