#include "broker/core/from_amqp.h"

#include <sodium/crypto_shorthash_siphash24.h>

#include <array>

#include "base/ids.h"
#include "broker/core/text.h"
#include "broker/core/values.h"
#include "broker/message/address.h"
#include "broker/message/sections.h"

namespace baton::core {
namespace {

using amqp::Items;
using amqp::Value;

constexpr std::size_t kUserIdBytes = 16;
// Nothing has checked the footer and the remainder, which an AMQP sender can make as long as a message.
constexpr int kMostEntries = 4096;

// Core has only a UUID for a message's ID. Any other ID gives the same one at every delivery.
std::string user_id_for(const Value& id) {
  if (id.null()) return "";
  if (id.type() == amqp::Type::kUuid) return std::string(id.data());
  std::string uuid;
  if (const auto named = id.text().starts_with("ID:") ? Uuid::parse(id.text().substr(3)) : std::nullopt) {
    put_fixed(uuid, named->high);
    put_fixed(uuid, named->low);
    return uuid;
  }
  constexpr std::array<unsigned char, crypto_shorthash_siphashx24_KEYBYTES> kKey{};
  uuid.resize(crypto_shorthash_siphashx24_BYTES);
  crypto_shorthash_siphashx24(reinterpret_cast<unsigned char*>(uuid.data()),
                              reinterpret_cast<const unsigned char*>(id.encoded().data()),
                              id.encoded().size(), kKey.data());
  return uuid;
}

void add_map(PropertyWriter& out, const Value& map, std::string_view prefix,
             std::string_view encoded_prefix) {
  Items items(map);
  for (int i = 0; i < kMostEntries && items.left() > 0; ++i) {
    const std::string key = amqp::id_text(items.next());
    const Value value = items.next();
    out.add(std::string(has_core_type(value) ? prefix : encoded_prefix) + key, value);
  }
}

void add_application_properties(PropertyWriter& out, const amqp::Sections& sections) {
  for (Items items(sections.application_properties); items.left() > 0;) {
    const std::string_view key = items.next().text();
    const Value value = items.next();
    // The client would take the body for a compressed one.
    if (key != name::kCompressed) out.add(key, value);
  }
}

void add_amqp_header(PropertyWriter& out, const Value& section) {
  if (section.null()) return;
  const auto fields = fields_of<amqp::header::kFields>(section);
  out.add(name::kHasHeader, ValueTag::kBoolean).flag(true);
  if (!fields[amqp::header::kDurable].null()) out.add(name::kHasDurable, ValueTag::kBoolean).flag(true);
  if (!fields[amqp::header::kPriority].null()) out.add(name::kHasPriority, ValueTag::kBoolean).flag(true);
  if (const Value& first = fields[amqp::header::kFirstAcquirer]; !first.null())
    out.add(name::kFirstAcquirer, first);
}

void add_amqp_fields(PropertyWriter& out, const amqp::Sections& sections) {
  namespace field = amqp::property;
  const auto fields = fields_of<field::kFields>(sections.properties);
  if (const Value& id = fields[field::kMessageId]; !id.null()) {
    const std::string text = amqp::jms_id_text(id);
    out.add_text(name::kAmqpId, text.starts_with("ID:") ? text : "ID:AMQP_NO_PREFIX:" + text);
  }
  if (const Value& id = fields[field::kCorrelationId]; id.type() == amqp::Type::kBinary) {
    out.add(name::kCorrelationId, id);
  } else if (!id.null()) {
    out.add_text(name::kCorrelationId, amqp::jms_id_text(id));
  }
  if (const Value& reply_to = fields[field::kReplyTo]; !reply_to.null()) {
    const auto kind =
        static_cast<std::size_t>(lookup(sections.annotations, "x-opt-jms-reply-to").integer().value_or(0));
    out.add_text(name::kReplyTo, std::string(kReplySchemes.at(kind < kReplySchemes.size() ? kind : 0))
                                     .append(shown_address(reply_to.text())));
  }
  if (const auto sequence = fields[field::kGroupSequence].integer())
    out.add(name::kGroupSequence, ValueTag::kInt).i32(*sequence);
  for (const auto& [place, key] : {std::pair{field::kUserId, name::kUser},
                                   {field::kSubject, name::kSubject},
                                   {field::kContentType, name::kContentType},
                                   {field::kContentEncoding, name::kContentEncoding},
                                   {field::kGroupId, name::kGroup},
                                   {field::kReplyToGroupId, name::kReplyToGroup}}) {
    if (!fields.at(place).null()) out.add_text(key, fields.at(place).text());
  }
}

void add_amqp_footer(PropertyWriter& out, const amqp::Sections& sections) {
  Value last = sections.body;
  std::string_view rest = sections.rest;
  for (int i = 0; i < kMostEntries && !rest.empty(); ++i) last = Value::read(rest);
  if (last.descriptor() == amqp::Descriptor::kFooter) add_map(out, last, name::kFooter, name::kEncodedFooter);
}

void add_amqp_properties(PropertyWriter& out, const amqp::Sections& sections, const Outgoing& outgoing) {
  const Message& message = outgoing.message;
  if (outgoing.body.former != AmqpBody::kUnknown)
    out.add(name::kAmqpBody, ValueTag::kShort).i16(static_cast<std::int16_t>(outgoing.body.former));
  add_amqp_header(out, sections.header);
  add_map(out, sections.annotations, name::kAnnotation, name::kEncodedAnnotation);
  // A dead letter that has come from another broker.
  for (const auto& [key, property] :
       {std::pair{amqp::kOriginAddress, name::kOriginAddress}, {amqp::kOriginQueue, name::kOriginQueue}})
    if (const Value origin = lookup(sections.annotations, key); !origin.null())
      out.add_text(property, origin.text());
  add_amqp_fields(out, sections);
  add_amqp_footer(out, sections);
  if (message.due_at) out.add(name::kDueAt, ValueTag::kLong).i64(to_millis(*message.due_at));
  out.add(name::kRouting, ValueTag::kByte).i8(routing_of(message.kind));
}

using Remainder = std::array<Value, amqp::remainder::kFields>;

void add_remainder(PropertyWriter& out, const Remainder& kept) {
  if (const auto routing = kept[amqp::remainder::kRouting].integer())
    out.add(name::kRouting, ValueTag::kByte).i8(*routing);
  if (const Value& id = kept[amqp::remainder::kConnectionId]; !id.null())
    out.add_text(name::kConnectionId, id.text());
  Reader in(kept[amqp::remainder::kProperties].text());
  if (in.empty()) return;
  try {
    PropertyReader properties(in);
    for (int i = 0; i < kMostEntries && properties.left() > 0; ++i) out.add(properties.next());
  } catch (const Malformed&) {
    return;  // An AMQP sender has made up the remainder.
  }
}

}  // namespace

std::string_view shown_address(std::string_view address) {
  return address.substr(address.starts_with(kNamedTemporaryPrefix) ? kNamedTemporaryPrefix.size() : 0);
}

void write_headers(Writer& out, const Outgoing& outgoing) {
  const Message& message = outgoing.message;
  const amqp::Sections sections(message.payload);
  const auto kept =
      fields_of<amqp::remainder::kFields>(lookup(sections.delivery_annotations, amqp::kCoreRemainder));
  const bool came_over_core = kept[amqp::remainder::kType].integer().has_value();
  const auto fields = fields_of<amqp::property::kCreationTime + 1>(sections.properties);

  const std::string user_id = came_over_core ? std::string(kept[amqp::remainder::kUserId].text())
                                             : user_id_for(fields[amqp::property::kMessageId]);
  const std::string_view sent_to = split_name(message.address).address;
  const bool elsewhere = message.origin || message.relocated;
  // An imported message is sent to one queue by name, and its `to` still has the address that it was for.
  const std::string_view to = fields[amqp::property::kTo].text();
  const std::string_view named = sent_to != message.address && to == sent_to ? to : message.address;
  const std::string address = to_utf16(shown_address(elsewhere ? outgoing.queue_address : named));
  Headers{.id = outgoing.id,
          .address = address,
          .user_id = user_id.size() == kUserIdBytes ? std::string_view(user_id) : "",
          .type = outgoing.body.type,
          .durable = Items(sections.header).next().is_true(),
          .expires_at_ms = to_millis(message.expires_at.value_or(WallTime{})),
          .timestamp_ms = fields.back().integer().value_or(0),
          .priority = static_cast<std::int8_t>(message.priority)}
      .write(out);

  PropertyWriter properties(out);
  add_application_properties(properties, sections);
  came_over_core ? add_remainder(properties, kept) : add_amqp_properties(properties, sections, outgoing);
  if (elsewhere) {
    properties.add_text(name::kOriginAddress, shown_address(sent_to));
    if (message.origin) properties.add_text(name::kOriginQueue, shown_address(message.origin->queue));
    properties.add(name::kRouting, ValueTag::kByte).i8(routing_of(outgoing.queue_kind));
  }
  if (outgoing.large)
    properties.add(name::kLargeSize, ValueTag::kLong).i64(static_cast<std::int64_t>(outgoing.body_size()));
}

}  // namespace baton::core
