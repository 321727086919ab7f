#include "cli/policy_options.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace baton::cli {
namespace {

std::string option_for(const config::PolicyField& field) {
  std::string option = "--" + std::string(field.name);
  std::ranges::replace(option, '_', '-');
  return option;
}

}  // namespace

Command& with_policy(Command& command, bool for_addresses) {
  for (const config::PolicyField& field : config::policy_fields())
    if (for_addresses || !field.is_for_addresses())
      command.option(option_for(field), std::string(field.value), std::string(field.help));
  return command.option("--unset", "FIELD", "Take this field from the wider patterns or the settings again",
                        Occurs::kAnyNumber);
}

Json policy_from(const Arguments& arguments) {
  Json fields = Json::object();
  for (const config::PolicyField& field : config::policy_fields())
    fields.update(fields_from(arguments, {option_for(field)}));
  if (arguments.has("--unset")) fields["unset"] = arguments.texts("--unset");
  return fields;
}

Json fields_from(const Arguments& arguments, std::initializer_list<std::string_view> options) {
  Json fields = Json::object();
  for (const std::string_view option : options) {
    std::string field(option.substr(2));
    std::ranges::replace(field, '-', '_');
    if (const auto value = arguments.text(option)) fields[field] = *value;
  }
  return fields;
}

std::string shown_field(const Json& policy, const config::PolicyField& field) {
  const bool duration = field.value == "DURATION";
  const Json value = policy.value(std::string(field.name) + (duration ? "_seconds" : ""), Json());
  if (value.is_null()) return "";
  const bool blank = value.is_string() && value.get<std::string>().empty();
  if (blank && field.form == config::PolicyField::Form::kTarget) return "none: such messages are dropped";
  if (blank || value == 0) return "none";
  if (duration) return shown_seconds(value);
  return field.form == config::PolicyField::Form::kSize ? format_bytes(value) : shown(value);
}

}  // namespace baton::cli
