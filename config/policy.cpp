#include "config/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/pattern.h"
#include "base/text.h"

namespace baton::config {
namespace {

using Form = PolicyField::Form;

template <typename Value>
constexpr PolicyField::Slot<Value> slot(Value QueuePolicy::* in_policy,
                                        std::optional<Value> PolicyChange::* in_change) {
  return {in_policy, in_change};
}

constexpr std::array kPolicyFields{
    PolicyField{"max_messages", slot(&QueuePolicy::max_messages, &PolicyChange::max_messages), Form::kPlain,
                "N", "The queue is full at this depth; 0 for no limit"},
    PolicyField{"max_bytes", slot(&QueuePolicy::max_bytes, &PolicyChange::max_bytes), Form::kSize, "SIZE",
                "The queue is full at this size; 0 for no limit"},
    PolicyField{"max_deliveries", slot(&QueuePolicy::max_deliveries, &PolicyChange::max_deliveries),
                Form::kPlain, "N", "Dead-letter a message after this many failed deliveries; 0 for never"},
    PolicyField{"redelivery_delay", slot(&QueuePolicy::redelivery_delay, &PolicyChange::redelivery_delay),
                Form::kPlain, "DURATION", "How long a message waits after its first failed delivery"},
    PolicyField{"time_to_live", slot(&QueuePolicy::time_to_live, &PolicyChange::time_to_live), Form::kPlain,
                "DURATION", "For messages that bring none; 0 for ever"},
    PolicyField{"dead_letter_queue", slot(&QueuePolicy::dead_letter_queue, &PolicyChange::dead_letter_queue),
                Form::kTarget, "NAME", "Where dead letters go, such as DLQ.{queue}; \"\" drops them"},
    PolicyField{"expiry_queue", slot(&QueuePolicy::expiry_queue, &PolicyChange::expiry_queue), Form::kTarget,
                "NAME", "Where expired messages go; \"\" drops them"},
    PolicyField{"when_full", slot(&QueuePolicy::when_full, &PolicyChange::when_full), Form::kChoice,
                "hold|refuse|drop", "What a full queue does with a send"},
    PolicyField{"redelivery_multiplier",
                slot(&QueuePolicy::redelivery_multiplier, &PolicyChange::redelivery_multiplier),
                Form::kFactor, "FACTOR", "Each further delay is so many times the last"},
    PolicyField{"max_redelivery_delay",
                slot(&QueuePolicy::max_redelivery_delay, &PolicyChange::max_redelivery_delay), Form::kPlain,
                "DURATION", "The longest delay; 0 for ten times the first"},
    PolicyField{"redelivery_jitter", slot(&QueuePolicy::redelivery_jitter, &PolicyChange::redelivery_jitter),
                Form::kShare, "SHARE", "How much of a delay is random, from 0 to 1"},
    PolicyField{"last_value_key", slot(&QueuePolicy::last_value_key, &PolicyChange::last_value_key),
                Form::kPlain, "PROPERTY",
                "A message replaces any earlier one with the same value in this property"},
    PolicyField{"ring_size", slot(&QueuePolicy::ring_size, &PolicyChange::ring_size), Form::kPlain, "N",
                "Drop the oldest messages beyond so many; 0 for no limit"},
    PolicyField{"non_destructive", slot(&QueuePolicy::non_destructive, &PolicyChange::non_destructive),
                Form::kPlain, "true|false", "Every consumer gets every message, and the message stays"},
    PolicyField{"exclusive", slot(&QueuePolicy::exclusive, &PolicyChange::exclusive), Form::kPlain,
                "true|false", "One consumer gets all messages, until it leaves"},
    PolicyField{"max_consumers", slot(&QueuePolicy::max_consumers, &PolicyChange::max_consumers),
                Form::kPlain, "N", "Refuse further consumers; 0 for no limit"},
    PolicyField{"auto_create", slot(&QueuePolicy::auto_create, &PolicyChange::auto_create), Form::kPlain,
                "true|false", "Create an unknown address on first use"},
    PolicyField{"default_kind", slot(&QueuePolicy::default_kind, &PolicyChange::default_kind), Form::kChoice,
                "queue|topic", "What it becomes if the client does not say"},
    PolicyField{"auto_delete", slot(&QueuePolicy::auto_delete, &PolicyChange::auto_delete), Form::kPlain,
                "true|false", "Delete what a client has created, once it is empty and unused"},
    PolicyField{"auto_delete_delay", slot(&QueuePolicy::auto_delete_delay, &PolicyChange::auto_delete_delay),
                Form::kPlain, "DURATION", "How long it must be unused for that"},
    PolicyField{"max_hold_time", slot(&QueuePolicy::max_hold_time, &PolicyChange::max_hold_time),
                Form::kPlain, "DURATION",
                "Close the connection of a consumer that is stuck on a message for this long; 0 for never"},
};

template <typename Value>
Value expected(std::optional<Value> value, std::string_view text, std::string_view wanted) {
  if (!value) throw UsageError("\"{:.200}\" is not {}", text, wanted);
  return *value;
}

void parse_into(std::uint64_t& value, const PolicyField& field, std::string_view text) {
  value = field.form == Form::kSize ? expected(parse_bytes(text), text, "a size such as \"64MiB\"")
                                    : expected(parse_number(text), text, "a whole number");
}

void parse_into(Duration& value, const PolicyField& /*field*/, std::string_view text) {
  value = expected(parse_duration(text), text, R"(a duration with its unit, such as "500ms" or "2s")");
}

void parse_into(bool& value, const PolicyField& /*field*/, std::string_view text) {
  value = expected(parse_boolean(text), text, "true or false");
}

void parse_into(double& value, const PolicyField& field, std::string_view text) {
  const auto [least, most] = field.form == Form::kShare ? std::pair{0.0, 1.0} : std::pair{1.0, 1000.0};
  const std::string_view digits = trimmed(text);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  const bool fits = error == std::errc() && end == digits.end() && value >= least && value <= most;
  if (!fits) throw UsageError("\"{:.200}\" is not a number from {} to {}", text, least, most);
}

void parse_into(std::string& value, const PolicyField& field, std::string_view text) {
  value = field.form == Form::kChoice ? lower_case(trimmed(text)) : std::string(text);
  if (const auto choices = split(field.value, '|');
      field.form == Form::kChoice && std::ranges::count(choices, value) == 0)
    throw UsageError("\"{:.200}\" is not one of {}{}", text, fmt::join(choices, ", "),
                     did_you_mean(value, choices));
}

void check_name(const PolicyField& field, std::string_view name) {
  if (name.size() > kKiB || printable(name) != name)
    throw UsageError("expected up to 1024 bytes of printable text");
  if (const std::string problem = field.form == Form::kTarget ? target_problem(name) : ""; !problem.empty())
    throw UsageError("{}", problem);
}

}  // namespace

bool PolicyField::is_set(const PolicyChange& change) const {
  return std::visit([&](auto at) { return (change.*at.in_change).has_value(); }, slot);
}

void PolicyField::unset(PolicyChange& change) const {
  std::visit([&](auto at) { (change.*at.in_change).reset(); }, slot);
}

void PolicyField::set(PolicyChange& change, std::string_view text) const {
  if (std::holds_alternative<Slot<std::string>>(slot) && form != Form::kChoice) check_name(*this, text);
  load(change, text);
}

void PolicyField::load(PolicyChange& change, std::string_view text) const {
  std::visit(
      [&]<typename Value>(Slot<Value> at) {
        Value parsed{};
        parse_into(parsed, *this, text);
        change.*at.in_change = std::move(parsed);
      },
      slot);
}

std::string PolicyField::text(const PolicyChange& change) const {
  return std::visit(
      [&]<typename Value>(Slot<Value> at) {
        const Value& held = (change.*at.in_change).value();
        if constexpr (std::is_same_v<Value, Duration>) {
          return exact_duration(held);
        } else if constexpr (std::is_same_v<Value, std::uint64_t>) {
          return form == Form::kSize ? exact_bytes(held) : std::to_string(held);
        } else {
          return fmt::format("{}", held);
        }
      },
      slot);
}

std::span<const PolicyField> policy_fields() { return kPolicyFields; }

const PolicyField* find_policy_field(std::string_view name) {
  const auto* const found = std::ranges::find(kPolicyFields, name, &PolicyField::name);
  return found == kPolicyFields.end() ? nullptr : found;
}

void apply_change(QueuePolicy& policy, const PolicyChange& change) {
  const auto take = [&](auto at) {
    if (const auto& value = change.*at.in_change) policy.*at.in_policy = *value;
  };
  for (const PolicyField& field : kPolicyFields) std::visit(take, field.slot);
}

void apply_change(PolicyChange& policy, const PolicyChange& change) {
  const auto take = [&](auto at) {
    if (const auto& value = change.*at.in_change) policy.*at.in_change = value;
  };
  for (const PolicyField& field : kPolicyFields) std::visit(take, field.slot);
}

PolicyChange as_change(const QueuePolicy& policy) {
  PolicyChange change;
  for (const PolicyField& field : kPolicyFields)
    std::visit([&](auto at) { change.*at.in_change = policy.*at.in_policy; }, field.slot);
  return change;
}

bool is_template(std::string_view target) {
  return target.find("{queue}") != std::string_view::npos ||
         target.find("{address}") != std::string_view::npos;
}

std::string target_problem(std::string_view target) {
  const std::size_t colons = target.find("::");
  const bool qualified = colons != std::string_view::npos;
  const std::string_view topic = qualified ? target.substr(0, colons) : "";
  const std::string_view queue = qualified ? target.substr(colons + 2) : target;
  const bool whole =
      !qualified || (!topic.empty() && !queue.empty() && queue.find("::") == std::string_view::npos);
  if (!whole || is_pattern(topic) || is_pattern(queue) || is_template(topic))
    return fmt::format("expected a queue's name or TOPIC::NAME, without wildcards, but got \"{}\"", target);
  // Such a queue is recognised by these, and keeps its own failed messages.
  if (is_template(queue) && queue.starts_with('{') && queue.ends_with('}'))
    return fmt::format("\"{}\" needs a prefix or a suffix, as in \"DLQ.{{queue}}\"", target);
  return "";
}

std::string exact_duration(Duration duration) {
  if (duration == 0ms) return "0";
  for (const auto& [unit, name] :
       {std::pair<Duration, const char*>{24h, "d"}, {1h, "h"}, {1min, "min"}, {1s, "s"}})
    if (duration % unit == 0ms) return fmt::format("{}{}", duration / unit, name);
  return fmt::format("{}ms", duration.count());
}

std::string exact_bytes(std::uint64_t bytes) {
  for (const auto& [unit, name] :
       {std::pair<std::uint64_t, const char*>{kGiB, "GiB"}, {kMiB, "MiB"}, {kKiB, "KiB"}})
    if (bytes > 0 && bytes % unit == 0) return fmt::format("{}{}", bytes / unit, name);
  return std::to_string(bytes);
}

}  // namespace baton::config
