#include "broker/amqp/terminus.h"

#include <algorithm>
#include <vector>

#include "broker/amqp/frame_writer.h"
#include "broker/message/refused.h"

namespace baton::amqp {
namespace {

// Those of `known` that are among `symbols`, encoded. Empty if there is none.
std::string known_symbols(const Value& symbols, std::vector<std::string_view> known) {
  std::erase_if(known, [&symbols](std::string_view name) { return !has_symbol(symbols, name); });
  return known.empty() ? "" : encode::symbols(known);
}

std::string known_symbol(const Value& symbol, std::initializer_list<std::string_view> known) {
  return std::ranges::find(known, symbol.text()) == known.end() ? "" : encode::symbol(symbol.text());
}

}  // namespace

Terminus::Terminus(Descriptor side, const Value& terminus)
    : side_(side), fields_(fields_of<kFields>(terminus)) {}

const Value& Terminus::capabilities() const {
  return fields_.at(side_ == Descriptor::kSource ? kSourceCapabilities : kTargetCapabilities);
}

bool Terminus::has_capability(std::string_view name) const { return has_symbol(capabilities(), name); }

AddressKind Terminus::kind() const {
  if (has_capability("queue") || has_capability("temporary-queue")) return AddressKind::kQueue;
  if (has_capability("topic") || has_capability("temporary-topic") || has_capability("shared"))
    return AddressKind::kTopic;
  return AddressKind::kAny;
}

bool Terminus::is_jms_temporary() const {
  return has_capability("temporary-queue") || has_capability("temporary-topic");
}

void Terminus::check_lifetime_policy() const {
  const Value policy = lookup(fields_[kNodeProperties], "lifetime-policy");
  if (!policy.null() && policy.descriptor() != Descriptor::kDeleteOnClose)
    throw Refused(Refused::Why::kUnsupported,
                  "the only lifetime policy for a dynamic node is delete-on-close");
}

bool Terminus::allows_rejection() const {
  const Value& outcomes = fields_[kOutcomes];
  return (outcomes.type() != Type::kSymbol && Items(outcomes).left() == 0) ||
         has_symbol(outcomes, "amqp:rejected:list");
}

std::string Terminus::echo(std::string_view made_address, std::string_view applied_filters) const {
  const Type address_type = fields_[kAddress].type();
  const bool has_address =
      !made_address.empty() || address_type == Type::kString || address_type == Type::kSymbol;
  const std::uint64_t durability = fields_[kDurable].unsigned_number().value_or(0);

  std::string out;
  ListWriter fields(out, side_);
  fields.encoded(has_address ? encode::string(made_address.empty() ? address() : made_address) : "");
  fields.number(durability <= 2 ? static_cast<std::uint32_t>(durability) : 0);
  fields.encoded(
      known_symbol(fields_[kExpiryPolicy], {"link-detach", "session-end", "connection-close", "never"}));
  fields.null().flag(dynamic()).null();
  if (side_ == Descriptor::kSource) {
    fields.encoded(known_symbol(fields_[kDistributionMode], {"move", "copy"})).encoded(applied_filters);
    const Descriptor outcome = default_outcome().descriptor();
    const bool known = outcome >= Descriptor::kAccepted && outcome <= Descriptor::kModified;
    fields.encoded(known ? default_outcome().encoded() : "");
    fields.encoded(known_symbols(fields_[kOutcomes], {"amqp:accepted:list", "amqp:rejected:list",
                                                      "amqp:released:list", "amqp:modified:list"}));
  }
  fields.encoded(known_symbols(capabilities(),
                               {"queue", "topic", "temporary-queue", "temporary-topic", "shared", "global"}));
  fields.finish();
  return out;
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

std::string stored_source(std::string_view topic, std::string_view selector) {
  constexpr std::uint32_t kKeepsUnsettledState = 2;
  const std::string filter = encode::described(Descriptor::kSelectorFilter, encode::string(selector));

  std::string out;
  ListWriter fields(out, Descriptor::kSource);
  fields.encoded(encode::string(topic)).number(kKeepsUnsettledState).encoded(encode::symbol("never"));
  fields.null().null().null().encoded(encode::symbol("copy"));
  fields.encoded(selector.empty() ? "" : encode::map(encode::symbol("jms-selector") + filter, 2));
  fields.null().null().encoded(encode::symbols({"topic"})).finish();
  return out;
}

}  // namespace baton::amqp
