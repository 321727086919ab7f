#include <algorithm>
#include <array>

#include "base/parse.h"
#include "import/instance/matches.h"
#include "import/instance/parts.h"

namespace baton::instance_import {
namespace {

enum class Kind { kBoolean, kLimit, kMilliseconds, kMultiplier, kShare, kRoutingType };

struct PlainField {
  std::string_view element;
  std::string_view key;
  Kind kind;
};

constexpr std::array kPlainFields{
    PlainField{"max-delivery-attempts", "max_deliveries", Kind::kLimit},
    PlainField{"redelivery-delay", "redelivery_delay", Kind::kMilliseconds},
    PlainField{"max-redelivery-delay", "max_redelivery_delay", Kind::kMilliseconds},
    PlainField{"redelivery-delay-multiplier", "redelivery_multiplier", Kind::kMultiplier},
    PlainField{"redelivery-collision-avoidance-factor", "redelivery_jitter", Kind::kShare},
    PlainField{"expiry-delay", "time_to_live", Kind::kMilliseconds},
    PlainField{"default-non-destructive", "non_destructive", Kind::kBoolean},
    PlainField{"default-exclusive-queue", "exclusive", Kind::kBoolean},
    PlainField{"default-max-consumers", "max_consumers", Kind::kLimit},
    PlainField{"default-ring-size", "ring_size", Kind::kLimit},
    PlainField{"default-address-routing-type", "default_kind", Kind::kRoutingType},
    PlainField{"auto-create-queues", "auto_create", Kind::kBoolean},
    PlainField{"auto-delete-queues", "auto_delete", Kind::kBoolean},
    PlainField{"auto-delete-queues-delay", "auto_delete_delay", Kind::kMilliseconds},
};

// Artemis's -1, for no limit, is 0 here.
std::int64_t limit_of(std::int64_t number) { return std::max<std::int64_t>(number, 0); }

std::string choice_in(const Element& value,
                      std::initializer_list<std::pair<std::string_view, std::string_view>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [theirs, ours] : choices) {
    if (lower_case(value.text()) == lower_case(theirs)) return std::string(ours);
    names.push_back(theirs);
  }
  value.refuse(fmt::format("expected one of {}, not \"{}\"", fmt::join(names, ", "), value.text()));
}

// Writes the policy of one pattern. Several of Artemis's elements can decide one field, and each of them is
// inherited by itself, so such a field is worked out again wherever one of them is set.
class PolicyWriter {
 public:
  PolicyWriter(const std::string& pattern, const Matched& matched, Draft& draft)
      : matched_(matched), draft_(draft), fields_(table_at(draft.definitions, {"policies", pattern})) {}

  void write() {
    for (const PlainField& field : kPlainFields)
      if (const auto set = own({field.element}); !set.empty()) carried(set, write_plain(field));
    write_destination("dead-letter", "dead_letter_queue", "DLQ.");
    write_destination("expiry", "expiry_queue", "EXP.");
    write_size_limits();
    write_last_value();
    compare_with_queues("auto-create-addresses", "auto-create-queues");
    compare_with_queues("auto-delete-addresses", "auto-delete-queues");
  }

 private:
  using Elements = std::vector<const Element*>;

  [[nodiscard]] Elements own(std::initializer_list<std::string_view> names) const {
    Elements found;
    for (const Element* setting : matched_.own)
      for (const std::string_view name : names)
        std::ranges::copy(setting->all(name), std::back_inserter(found));
    return found;
  }

  // If a setting repeats an element, the last counts.
  [[nodiscard]] const Element* effective(std::string_view name) const {
    for (const Element* setting : matched_.all)
      if (const Elements found = setting->all(name); !found.empty()) return found.back();
    return nullptr;
  }

  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise = "") const {
    const Element* value = effective(name);
    return value != nullptr ? value->text() : std::string(otherwise);
  }

  [[nodiscard]] bool is_on(std::string_view name, bool otherwise = false) const {
    const Element* value = effective(name);
    return value != nullptr ? value->boolean() : otherwise;
  }

  void carried(const Elements& elements, const std::string& note) {
    for (const Element* element : elements) draft_.carried(*element, note);
  }

  std::string write_plain(const PlainField& field) {
    const Element& value = *effective(field.element);
    switch (field.kind) {
      case Kind::kBoolean:
        return set_field(fields_, field.key, value.boolean());
      case Kind::kLimit:
        return set_field(fields_, field.key, limit_of(value.number()));
      case Kind::kMilliseconds:
        return set_field(fields_, field.key, fmt::format("{}ms", limit_of(value.number())));
      case Kind::kMultiplier:
        if (value.fraction() < 1)
          draft_.differs(value, "delays cannot shrink, so 1 is used. Choose a fixed delay");
        return set_field(fields_, field.key, std::max(value.fraction(), 1.0));
      case Kind::kShare:
        if (value.fraction() < 0 || value.fraction() > 1) value.refuse("expected a number from 0 to 1");
        return set_field(fields_, field.key, value.fraction());
      case Kind::kRoutingType:
        break;
    }
    return set_field(fields_, field.key, choice_in(value, {{"ANYCAST", "queue"}, {"MULTICAST", "topic"}}));
  }

  void write_destination(const std::string& kind, std::string_view key, std::string_view prefix) {
    const std::string automatic = "auto-create-" + kind + "-resources";
    const Elements set = own({kind + "-address", automatic, kind + "-queue-prefix", kind + "-queue-suffix"});
    if (set.empty()) return;
    const std::string address = text(kind + "-address");
    const auto declared = draft_.addresses.find(address);
    std::string queue = address;
    if (address.empty()) return carried(set, set_field(fields_, key, queue) + "\"\", which drops them");
    if (is_on(automatic)) {
      queue = fmt::format("{}::{}{{address}}{}", address, text(kind + "-queue-prefix", prefix),
                          text(kind + "-queue-suffix"));
    } else if (declared == draft_.addresses.end() || declared->second.empty()) {
      draft_.differs(*set.front(),
                     fmt::format("{0} has no declared queue, so Artemis drops these messages unless a client "
                                 "has made one. Baton keeps them in a queue {0}. Set {1} = \"\" to drop them",
                                 address, key));
    } else {
      queue = declared->second.front();
      if (declared->second.size() > 1)
        draft_.differs(
            *set.front(),
            fmt::format(
                "{} has several queues, and only {} gets these messages. Set {} for each pattern or queue",
                address, queue, key));
    }
    const auto diverts = draft_.definitions["diverts"].as_table();
    if (diverts != nullptr && std::any_of(diverts->begin(), diverts->end(), [&](const auto& divert) {
          return divert.second.at_path("from") == address;
        }))
      draft_.differs(
          *set.front(),
          fmt::format("the diverts of {} ignore these messages. Set {} to the queue that should get them",
                      address, key));
    carried(set, set_field(fields_, key, queue));
  }

  void write_size_limits() {
    const Elements set = own({"address-full-policy", "max-size-bytes", "max-size-messages",
                              "page-full-policy", "page-limit-bytes", "page-limit-messages"});
    if (set.empty()) return;
    const auto action = [&](std::string_view name) {
      const Element* value = effective(name);
      return value == nullptr
                 ? ""
                 : choice_in(*value, {{"PAGE", ""}, {"BLOCK", "hold"}, {"FAIL", "refuse"}, {"DROP", "drop"}});
    };
    // When it pages, an address is full only at its page limits.
    const bool pages = action("address-full-policy").empty();
    const std::string when_full = action(pages ? "page-full-policy" : "address-full-policy");
    const Element* bytes =
        when_full.empty() ? nullptr : effective(pages ? "page-limit-bytes" : "max-size-bytes");
    const Element* messages =
        when_full.empty() ? nullptr : effective(pages ? "page-limit-messages" : "max-size-messages");
    const std::array written{
        set_field(fields_, "max_bytes", bytes != nullptr ? limit_of(bytes->bytes()) : 0),
        set_field(fields_, "max_messages", messages != nullptr ? limit_of(messages->number()) : 0),
        set_field(fields_, "when_full", when_full.empty() ? "hold" : when_full)};
    carried(set, when_full.empty() ? "no limit: paging is not needed, since a queue's depth takes no memory"
                                   : fmt::format("{}, for each queue", fmt::join(written, ", ")));
  }

  void write_last_value() {
    const Elements set = own({"default-last-value-key", "default-last-value-queue", "last-value-queue"});
    if (set.empty()) return;
    const bool on = is_on("default-last-value-queue", is_on("last-value-queue"));
    carried(set,
            set_field(fields_, "last_value_key", text("default-last-value-key", on ? "_AMQ_LVQ_NAME" : "")));
  }

  void compare_with_queues(std::string_view addresses, std::string_view queues) {
    const Elements set = own({addresses, queues});
    if (set.empty()) return;
    if (is_on(addresses, true) == is_on(queues, true))
      return carried(own({addresses}), fmt::format("the same field as {}", queues));
    draft_.differs(*set.front(),
                   fmt::format("{} differs from {}. Baton has one field for queues and topics, which follows "
                               "the latter. Use a pattern for each if that matters",
                               addresses, queues));
  }

  const Matched& matched_;
  Draft& draft_;
  toml::table& fields_;
};

}  // namespace

void import_address_settings(const Element& core, const Wildcards& wildcards, Draft& draft) {
  const auto patterns = resolve_matches(core.all("address-settings", "address-setting"), wildcards, draft);
  for (const auto& [pattern, matched] : patterns) PolicyWriter(pattern, matched, draft).write();

  toml::table& all = table_at(draft.definitions, {"policies", "#"});
  const toml::table defaults{{"dead_letter_queue", ""}, {"expiry_queue", ""}, {"auto_delete", true}};
  for (const auto& [key, value] : defaults)
    if (all.insert(key, value).second)
      draft.add(Verdict::kCarriedOver, "", "Artemis's default",
                fmt::format("policies.\"#\".{} = {}", key.str(),
                            value.is_boolean() ? "true" : "\"\", which drops such messages"));
  toml::table& policies = table_at(draft.definitions, {"policies"});
  for (const auto& [pattern, matched] : patterns)
    if (table_at(policies, {pattern}).empty()) policies.erase(pattern);
  report_other_order(patterns, "policies", wildcards, draft);
}

}  // namespace baton::instance_import
