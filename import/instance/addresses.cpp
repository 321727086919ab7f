#include <algorithm>

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "broker/core/names.h"
#include "broker/message/address.h"
#include "broker/selector/selector.h"
#include "import/instance/parts.h"

namespace baton::instance_import {
namespace {

// A JMS durable subscription is "client.name" on both brokers, but they escape other characters. Any other
// name stays, because its consumers ask for it as "address::name".
std::string subscription_name(const std::string& name) {
  const auto named = core::NamedSubscription::parse(name, /*durable=*/true);
  return !named || named->subscription.global || name.ends_with(":global") ? name : named->queue();
}

void import_queue_attributes(const Element& queue, toml::table& fields, Draft& draft) {
  for (const auto& [name, key] :
       {std::pair{"@exclusive", "exclusive"}, {"@non-destructive", "non_destructive"}})
    if (const Element* value = queue.find(name))
      draft.carried(*value, set_field(fields, key, value->boolean()));
  for (const auto& [name, key] :
       {std::pair{"@max-consumers", "max_consumers"}, {"@ring-size", "ring_size"}}) {
    const Element* value = queue.find(name);
    if (value == nullptr) continue;
    if (value->number() == 0) {
      draft.unsupported(*value, "0 means no limit in Baton. Use rights to keep clients away");
    } else {
      draft.carried(*value, set_field(fields, key, std::max<std::int64_t>(value->number(), 0)));
    }
  }
  const Element* key = queue.find("@last-value-key");
  if (key != nullptr) draft.carried(*key, set_field(fields, "last_value_key", key->text()));
  if (const Element* last = queue.find("@last-value"))
    draft.carried(*last, set_field(fields, "last_value_key",
                                   key != nullptr    ? key->text()
                                   : last->boolean() ? "_AMQ_LVQ_NAME"
                                                     : ""));
}

bool is_usable_name(const Element& element, const std::string& name, Draft& draft) {
  try {
    check_plain_name(name);
    return true;
  } catch (const std::runtime_error& error) {
    draft.unsupported(element, fmt::format("left out: {}. Rename it", error.what()));
    return false;
  }
}

void import_queue(const Element& queue, const std::string& address, bool multicast, Draft& draft) {
  std::string name = queue.required("@name").text();
  toml::table fields;
  if (!is_usable_name(queue, name, draft) || !import_filter(queue, fields, draft)) return;
  if (multicast) name = subscription_name(name);
  const std::string key = multicast || name != address ? address + "::" + name : name;
  const std::string_view section = multicast ? "subscriptions" : "queues";
  if (!draft.queue_names.insert(name).second)
    return draft.unsupported(queue, "left out: an earlier queue has this name. Rename it if it is needed");
  draft.addresses[address].push_back(key);
  draft.carried(queue, fmt::format("{}.\"{}\"", section, key));
  import_queue_attributes(queue, fields, draft);
  table_at(draft.definitions, {section}).insert(key, std::move(fields));
}

// The address in Baton's syntax, or nothing if it is left out.
std::optional<std::string> declare(const Element& element, const std::string& name,
                                   const Wildcards& wildcards, Draft& draft) {
  if (!is_usable_name(element, name, draft)) return std::nullopt;
  auto address = wildcards.translated(name);
  if (address) {
    draft.addresses.try_emplace(*address);
  } else {
    draft.unsupported(element,
                      "left out: Baton's wildcards are * and #, as whole words between dots. Rename it");
  }
  return address;
}

void declare_topic(const Element& element, const std::string& address, Draft& draft) {
  if (is_pattern(address)) return;  // Subscriptions to a pattern need no topic.
  table_at(draft.definitions, {"topics", address});
  draft.carried(element, fmt::format("topics.\"{}\"", address));
}

}  // namespace

bool import_filter(const Element& owner, toml::table& fields, Draft& draft) {
  const Element* filter = owner.find("filter");
  if (filter == nullptr) filter = owner.find("selector");  // Its name under <jms>.
  const std::string text = filter == nullptr ? "" : filter->text_of("@string");
  if (text.empty()) return true;
  try {
    fields.insert("selector", Selector(text).text());
    return true;
  } catch (const Error& error) {
    draft.unsupported(owner, fmt::format("left out. Rewrite its filter as a JMS selector: {}", error.what()));
    return false;
  }
}

void import_addresses(const Element& root, const Element& core, const Wildcards& wildcards, Draft& draft) {
  for (const Element* element : core.all("addresses", "address")) {
    const auto address = declare(*element, element->required("@name").text(), wildcards, draft);
    if (!address) continue;
    for (const Element* queue : element->all("anycast", "queue"))
      import_queue(*queue, *address, false, draft);
    const bool multicast = element->find("multicast") != nullptr;
    if (multicast) declare_topic(*element, *address, draft);
    for (const Element* queue : element->all("multicast", "queue"))
      import_queue(*queue, *address, true, draft);
    if (draft.addresses[*address].empty() && (!multicast || is_pattern(*address)))
      draft.add(Verdict::kNotNeeded, element->place, element->label,
                "it has no queue, so there is nothing to define unless a divert uses it");
  }

  // The two older ways to declare queues.
  for (const Element* queue : core.all("queues", "queue")) {
    const auto address =
        declare(*queue, queue->text_of("address", queue->text_of("@name")), wildcards, draft);
    if (!address) continue;
    declare_topic(*queue, *address, draft);
    import_queue(*queue, *address, true, draft);
  }
  for (const Element* queue : root.all("jms", "queue"))
    if (const auto address = declare(*queue, queue->required("@name").text(), wildcards, draft))
      import_queue(*queue, *address, false, draft);
  for (const Element* topic : root.all("jms", "topic"))
    if (const auto address = declare(*topic, topic->required("@name").text(), wildcards, draft))
      declare_topic(*topic, *address, draft);
}

}  // namespace baton::instance_import
