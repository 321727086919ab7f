#include "import/messages/payloads.h"

#include "broker/core/headers.h"
#include "broker/message/sections.h"
#include "client/message.h"
#include "import/messages/digest.h"

namespace baton::message_import {
namespace {

using amqp::Descriptor;
namespace encode = amqp::encode;

// `map` as a section, without the key `removed`, and with the encoded key and value `added` if there are any.
std::string edited_map(Descriptor section, const amqp::Value& map, std::string_view removed,
                       std::string added = {}) {
  std::uint32_t count = added.empty() ? 0 : 2;
  for (amqp::Items items(map); items.left() > 0 && items.ok();) {
    const amqp::Value key = items.next();
    const amqp::Value value = items.next();
    if (key.text() == removed) continue;
    added.append(key.encoded()).append(value.encoded());
    count += 2;
  }
  return encode::described(section, encode::map(added, count));
}

// `section` points into `payload`.
void replace_section(std::string& payload, const amqp::Value& section, const std::string& replacement) {
  payload.replace(section.encoded().data() - payload.data(), section.encoded().size(), replacement);
}

// Artemis writes the maps of a Core message in no fixed order.
std::uint64_t digest_in_any_order(const amqp::Value& map) {
  std::uint64_t sum = 0;
  for (amqp::Items items(map); items.left() > 0 && items.ok();) {
    Digest entry;
    entry.add(items.next().encoded());
    sum += entry.add(items.next().encoded()).finish();
  }
  return sum;
}

}  // namespace

// The header and the annotations are left out, since Artemis changes them.
std::uint64_t fingerprint(std::string_view queue, std::string_view payload) {
  const amqp::Sections sections(payload);
  Digest digest;
  digest.add(queue)
      .add(sections.properties.encoded())
      .add(digest_in_any_order(sections.application_properties));
  if (sections.body.type() == amqp::Type::kMap)
    return digest.add(digest_in_any_order(sections.body)).finish();
  return digest.add(sections.body.encoded()).add(sections.rest).finish();
}

void exempt_from_duplicate_check(std::string& payload) {
  constexpr std::string_view kImported = "x-baton-imported";
  const amqp::Sections sections(payload);
  if (lookup(sections.application_properties, client::kDuplicateId).null()) return;
  const std::string marked = edited_map(Descriptor::kDeliveryAnnotations, sections.delivery_annotations,
                                        kImported, encode::symbol(kImported).append(encode::kTrue));
  if (!sections.delivery_annotations.null())
    return replace_section(payload, sections.delivery_annotations, marked);
  payload.insert(sections.header.null() ? 0 : sections.header.encoded().size(), marked);
}

bool rename_duplicate_id(std::string& payload) {
  const amqp::Value properties = amqp::Sections(payload).application_properties;
  const amqp::Value id = lookup(properties, client::kDuplicateId);
  if (id.null()) return false;
  replace_section(payload, properties,
                  edited_map(Descriptor::kApplicationProperties, properties, client::kDuplicateId,
                             encode::string(kRenamedDuplicateId).append(id.encoded())));
  return true;
}

void settle_delay(std::string& payload, bool may_be_early) {
  constexpr std::string_view kDelay = "x-opt-delivery-delay";
  constexpr std::string_view kTime = "x-opt-delivery-time";
  const amqp::Sections sections(payload);
  const auto delay = lookup(sections.annotations, kDelay).integer();
  if (!delay || !lookup(sections.annotations, kTime).null()) return;
  std::string due;
  if (may_be_early) {
    const auto properties = amqp::fields_of<amqp::property::kFields>(sections.properties);
    const std::int64_t created = properties[amqp::property::kCreationTime].integer().value_or(0);
    if (created <= 0) return;
    due = encode::symbol(kTime) + '\x81';  // A long.
    put_fixed(due, static_cast<std::uint64_t>(created) + static_cast<std::uint64_t>(*delay));
  }
  replace_section(payload, sections.annotations,
                  edited_map(Descriptor::kMessageAnnotations, sections.annotations, kDelay, due));
}

bool repair_inflated(std::string& payload) {
  constexpr std::int64_t kJmsBytes = 3;
  const amqp::Sections sections(payload);
  if (!lookup(sections.application_properties, core::name::kCompressed).is_true()) return true;
  const auto size = lookup(sections.application_properties, core::name::kLargeSize).integer();
  if (size && lookup(sections.annotations, "x-opt-jms-msg-type").integer() == kJmsBytes) {
    const std::string_view body = sections.body.data();
    if (std::ssize(body) < *size) return false;
    replace_section(payload, sections.body,
                    encode::described(Descriptor::kData, encode::binary(body.substr(0, *size))));
  }
  for (const std::string_view name : {core::name::kCompressed, core::name::kLargeSize}) {
    const amqp::Value properties = amqp::Sections(payload).application_properties;
    if (!lookup(properties, name).null())
      replace_section(payload, properties, edited_map(Descriptor::kApplicationProperties, properties, name));
  }
  return true;
}

}  // namespace baton::message_import
