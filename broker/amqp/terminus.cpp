#include "broker/amqp/terminus.h"

#include <vector>

#include "base/text.h"
#include "broker/amqp/engine.h"

namespace baton::amqp {

Terminus::Terminus(const Value& terminus)
    : fields_(fields_of<11>(terminus)), source_(terminus.descriptor() == Descriptor::kSource) {}

bool Terminus::has_capability(std::string_view name) const {
  return has_symbol(fields_[source_ ? 10 : 6], name);
}

AddressKind Terminus::kind() const {
  if (has_capability("queue") || has_capability("temporary-queue")) return AddressKind::kQueue;
  if (has_capability("topic") || has_capability("temporary-topic") || has_capability("shared"))
    return AddressKind::kTopic;
  return AddressKind::kAny;
}

void Terminus::check_lifetime_policy() const {
  const Value policy = lookup(fields_[5], "lifetime-policy");
  if (!policy.null() && policy.descriptor() != Descriptor::kDeleteOnClose)
    throw Refused(Refused::Why::kUnsupported,
                  "the only lifetime policy for a dynamic node is delete-on-close");
}

void Terminus::echo(pn_terminus_t* answer, pn_terminus_t* remote) const {
  pn_terminus_set_address(answer, pn_terminus_get_address(remote));
  pn_terminus_set_dynamic(answer, dynamic());
  if (const auto durability = fields_[1].unsigned_number(); durability && *durability <= PN_DELIVERIES)
    pn_terminus_set_durability(answer, static_cast<pn_durability_t>(*durability));
  if (pn_terminus_has_expiry_policy(remote))
    pn_terminus_set_expiry_policy(answer, pn_terminus_get_expiry_policy(remote));
  if (source_) pn_terminus_set_distribution_mode(answer, pn_terminus_get_distribution_mode(remote));
  std::vector<std::string_view> known{"queue",           "topic",  "temporary-queue",
                                      "temporary-topic", "shared", "global"};
  std::erase_if(known, [this](std::string_view name) { return !has_capability(name); });
  if (!known.empty()) assign(pn_terminus_capabilities(answer), encode::symbols(known));
}

SourceFilters::SourceFilters(const Value& filters) {
  for (Items items(filters); items.left() > 0;) {
    const std::string_view name = items.next().text();
    const Value filter = items.next();
    if (filter.null()) continue;
    const std::string entry = encode::symbol(name) + '\0' + std::string(filter.descriptor_value().encoded());
    if (filter.descriptor() == Descriptor::kSelectorFilter && selector_entry.empty()) {
      if (filter.type() != Type::kString && filter.type() != Type::kSymbol)
        throw Refused(Refused::Why::kInvalid, "the selector '{}' is not a string", name);
      selector = filter.text();
      selector_entry = entry + encode::string(selector);
    } else if (filter.descriptor() == Descriptor::kNoLocalFilter) {
      no_local_entry =
          entry + (filter.type() == Type::kString ? encode::string(filter.text()) : encode::list({}));
    } else {
      throw Refused(Refused::Why::kUnsupported,
                    "the filter '{}' is not supported: a source may have one selector, and no-local", name);
    }
  }
}

std::string SourceFilters::applied(bool on_topic) const {
  const std::string no_local = on_topic ? no_local_entry : "";
  const std::uint32_t count = (selector_entry.empty() ? 0 : 2) + (no_local.empty() ? 0 : 2);
  return count == 0 ? "" : encode::map(selector_entry + no_local, count);
}

queues::NamedSubscription subscription_of(std::string_view link_name, const std::string& container_id,
                                          bool global, bool durable, bool shared) {
  // Escaped, so that no two pairs of a container and a link give the same name.
  std::string name = global ? "" : backslashed(container_id, "\\.:") + ".";
  name += backslashed(link_name.substr(0, link_name.find('|')), global ? "\\.:" : "\\:");
  if (name.ends_with(':') && (!durable || global)) name += "\\_";  // No name may have "::".
  if (!durable) name += ":shared-volatile";
  if (global) name += ":global";
  return {name, durable, shared};
}

void describe_subscription(pn_terminus_t* source, const queues::QueueStatus& subscription) {
  pn_terminus_set_address(source, subscription.address.c_str());
  pn_terminus_set_durability(source, PN_DELIVERIES);
  pn_terminus_set_expiry_policy(source, PN_EXPIRE_NEVER);
  pn_terminus_set_distribution_mode(source, PN_DIST_MODE_COPY);
  assign(pn_terminus_capabilities(source), encode::symbols({"topic"}));
  if (subscription.selector.empty()) return;
  const std::string selector =
      encode::described(Descriptor::kSelectorFilter, encode::string(subscription.selector));
  assign(pn_terminus_filter(source), encode::map(encode::symbol("jms-selector") + selector, 2));
}

}  // namespace baton::amqp
