#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/time.h"

namespace baton::config {

// How a queue treats its messages. policy_fields() says what each field means.
struct QueuePolicy {
  std::uint64_t max_messages = 0;
  std::uint64_t max_bytes = 0;
  std::uint64_t max_deliveries = 10;
  Duration redelivery_delay{};
  Duration time_to_live{};
  std::string dead_letter_queue = "DLQ";
  std::string expiry_queue = "ExpiryQueue";
  std::string when_full = "hold";
  double redelivery_multiplier = 1;
  Duration max_redelivery_delay{};
  double redelivery_jitter = 0;
  std::string last_value_key;
  std::uint64_t ring_size = 0;
  bool non_destructive = false;
  bool exclusive = false;
  std::uint64_t max_consumers = 0;
  bool auto_create = true;
  std::string default_kind = "queue";
  bool auto_delete = false;
  Duration auto_delete_delay{};
  Duration max_hold_time{};

  bool operator==(const QueuePolicy&) const = default;
};

// The fields of a QueuePolicy that are set for one queue or pattern.
struct PolicyChange {
  std::optional<std::uint64_t> max_messages;
  std::optional<std::uint64_t> max_bytes;
  std::optional<std::uint64_t> max_deliveries;
  std::optional<Duration> redelivery_delay;
  std::optional<Duration> time_to_live;
  std::optional<std::string> dead_letter_queue;
  std::optional<std::string> expiry_queue;
  std::optional<std::string> when_full;
  std::optional<double> redelivery_multiplier;
  std::optional<Duration> max_redelivery_delay;
  std::optional<double> redelivery_jitter;
  std::optional<std::string> last_value_key;
  std::optional<std::uint64_t> ring_size;
  std::optional<bool> non_destructive;
  std::optional<bool> exclusive;
  std::optional<std::uint64_t> max_consumers;
  std::optional<bool> auto_create;
  std::optional<std::string> default_kind;
  std::optional<bool> auto_delete;
  std::optional<Duration> auto_delete_delay;
  std::optional<Duration> max_hold_time;

  bool operator==(const PolicyChange&) const = default;
};

// One field of those two. Settings, commands, the API, definitions and the journal all go by this table.
struct PolicyField {
  template <typename Value>
  struct Slot {
    Value QueuePolicy::* in_policy;
    std::optional<Value> PolicyChange::* in_change;
  };
  // kTarget is the name of a queue that takes dead or expired messages.
  enum class Form : std::uint8_t { kPlain, kSize, kTarget, kChoice, kFactor, kShare };

  std::string_view name;
  std::variant<Slot<std::uint64_t>, Slot<Duration>, Slot<bool>, Slot<double>, Slot<std::string>> slot;
  Form form;
  std::string_view value;  // What help calls its value. For a kChoice, the choices with bars between them.
  std::string_view help;

  [[nodiscard]] bool is_set(const PolicyChange& change) const;
  // It decides what happens before a queue exists, so one queue cannot have it.
  [[nodiscard]] bool is_for_addresses() const { return name == "auto_create" || name == "default_kind"; }
  void unset(PolicyChange& change) const;
  // Takes a value as people type it. Throws a UsageError that says what is expected.
  void set(PolicyChange& change, std::string_view text) const;
  // As set(), but for a stored value: an earlier release may have accepted a name that set() refuses.
  void load(PolicyChange& change, std::string_view text) const;
  // What set() would take to give the same value. The field must be set.
  [[nodiscard]] std::string text(const PolicyChange& change) const;
};

// Feature level 1 can store only so many of the first fields.
inline constexpr std::size_t kPolicyFieldsAtLevel1 = 7;

std::span<const PolicyField> policy_fields();
// Null for an unknown name.
const PolicyField* find_policy_field(std::string_view name);

// These two take what `change` sets, and leave the rest.
void apply_change(QueuePolicy& policy, const PolicyChange& change);
void apply_change(PolicyChange& policy, const PolicyChange& change);
// A change that sets every field.
PolicyChange as_change(const QueuePolicy& policy);

// Whether the name of a kTarget has `{queue}` or `{address}` in it.
bool is_template(std::string_view target);

// What is wrong with such a name. Empty if it is valid.
std::string target_problem(std::string_view target);

// As short as they can be, and exact: "90s", "64MiB".
std::string exact_duration(Duration duration);
std::string exact_bytes(std::uint64_t bytes);

}  // namespace baton::config
