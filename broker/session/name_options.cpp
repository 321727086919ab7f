#include "broker/session/name_options.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/parse.h"
#include "broker/message/refused.h"

namespace baton::session {
namespace {

struct ArtemisOption {
  std::string_view name;
  std::string_view usual;  // This value asks for nothing.
  std::string_view field;  // Of a policy.
};

constexpr std::array<ArtemisOption, 21> kArtemisOptions{{
    {"exclusive", "false", "exclusive"},
    {"non-destructive", "false", "non_destructive"},
    {"last-value-key", "", "last_value_key"},
    {"ring-size", "-1", "ring_size"},
    {"max-consumers", "-1", "max_consumers"},
    {"auto-delete", "", "auto_delete"},
    {"auto-delete-delay", "", "auto_delete_delay"},
    {"auto-delete-message-count", "0", ""},
    {"last-value", "false", ""},
    {"filter-string", "", ""},
    {"consumer-priority", "0", ""},
    {"purge-on-no-consumers", "false", ""},
    {"consumers-before-dispatch", "0", ""},
    {"delay-before-dispatch", "-1", ""},
    {"group-rebalance", "false", ""},
    {"group-rebalance-pause-dispatch", "false", ""},
    {"group-buckets", "-1", ""},
    {"group-first-key", "", ""},
    {"enabled", "true", ""},
    {"durable", "true", ""},
    {"consumer-window-size", "", ""},
}};

}  // namespace

std::optional<NameOptions> NameOptions::parse(std::string_view text) {
  const std::size_t mark = text.find('?');
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view query = text.substr(mark + 1);
  if (std::ranges::count(kArtemisOptions, query.substr(0, query.find('=')), &ArtemisOption::name) == 0)
    return std::nullopt;
  NameOptions options{std::string(text.substr(0, mark))};
  for (const std::string& part : split(query, '&')) {
    const std::size_t equals = part.find('=');
    if (!part.empty())
      options.set(part.substr(0, equals), equals == std::string::npos ? "" : part.substr(equals + 1));
  }
  return options;
}

void NameOptions::set(std::string_view option, std::string_view value) {
  const auto* const known = std::ranges::find(kArtemisOptions, option, &ArtemisOption::name);
  const auto unsupported = [&] {
    return Refused(Refused::Why::kUnsupported, "the option {:.100}={:.100} is not supported", option, value);
  };
  if (known == kArtemisOptions.end()) throw unsupported();
  // Neither changes what is delivered. A queue with messages is never deleted, whatever the count.
  if (lower_case(value) == known->usual || option == "auto-delete-message-count" ||
      option == "consumer-window-size")
    return;

  if (option == "last-value" && parse_boolean(value) == true) {
    if (!queue.policy.last_value_key) queue.policy.last_value_key = "_AMQ_LVQ_NAME";
  } else if (option == "filter-string") {
    queue.selector = value;
  } else if (option == "consumer-priority") {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), consumer_priority);
    if (error != std::errc() || end != value.end())
      throw Refused(Refused::Why::kInvalid, "consumer-priority needs a whole number, not '{:.100}'", value);
  } else if (known->field.empty() || (known->usual == "-1" && value == "0")) {
    throw unsupported();
  } else {
    try {
      config::find_policy_field(known->field)
          ->set(queue.policy,
                option == "auto-delete-delay" ? fmt::format("{}ms", value) : std::string(value));
    } catch (const UsageError& error) {
      throw Refused(Refused::Why::kInvalid, "the option {}: {}", option, error.what());
    }
  }
}

}  // namespace baton::session
