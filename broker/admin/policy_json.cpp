#include "broker/admin/policy_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/parse.h"

namespace baton::admin {

using config::PolicyField;

std::vector<std::string> policy_field_names(bool for_addresses) {
  std::vector<std::string> names;
  for (const PolicyField& field : config::policy_fields())
    if (for_addresses || !field.is_for_addresses()) names.emplace_back(field.name);
  names.emplace_back("unset");
  return names;
}

config::PolicyChange policy_in(const Request& request) {
  config::PolicyChange policy;
  for (const PolicyField& field : config::policy_fields()) {
    const auto text = request.text(field.name);
    try {
      if (text) field.set(policy, *text);
    } catch (const UsageError& error) {
      throw UsageError("{}: {}", field.name, error.what());
    }
  }
  return policy;
}

std::vector<const PolicyField*> unset_in(const Request& request) {
  std::vector<const PolicyField*> fields;
  for (std::string name : request.texts("unset")) {
    std::ranges::replace(name, '-', '_');
    if (fields.emplace_back(config::find_policy_field(name)) == nullptr)
      throw UsageError("a policy has no field \"{}\"{}", name, did_you_mean(name, policy_field_names(true)));
  }
  return fields;
}

Json policy_json(const config::PolicyChange& policy, bool for_addresses) {
  Json json = Json::object();
  for (const PolicyField& field : config::policy_fields()) {
    if (!field.is_set(policy) || (field.is_for_addresses() && !for_addresses)) continue;
    const auto add = [&]<typename Value>(PolicyField::Slot<Value> at) {
      const Value& value = (policy.*at.in_change).value();
      if constexpr (std::is_same_v<Value, Duration>) {
        json[std::string(field.name) + "_seconds"] = in_seconds(value);
      } else {
        json[std::string(field.name)] = value;
      }
    };
    std::visit(add, field.slot);
  }
  return json;
}

}  // namespace baton::admin
