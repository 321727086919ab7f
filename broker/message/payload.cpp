#include "broker/message/payload.h"

#include <algorithm>
#include <limits>

#include "broker/message/address.h"
#include "broker/message/refused.h"
#include "broker/message/sections.h"
#include "broker/message/streamed.h"

namespace baton {
namespace {

using namespace amqp;

// Selectors search these maps, so their size bounds the work for one message.
constexpr std::uint32_t kMaxMapEntries = 4096;
constexpr std::size_t kMaxIdBytes = 4096;
// About the year 10,000. Sums of such times do not overflow.
constexpr std::int64_t kLatestMillis = 253'402'300'799'000;

void check_section(const Value& section, Type type, std::string_view name) {
  Items items(section);
  if (items.left() > 2 * kMaxMapEntries)
    throw Refused(Refused::Why::kLimit, "the message has more than {} {}", kMaxMapEntries, name);
  while (items.left() > 0) items.next();
  if (!items.ok() || (section.type() != type && section.type() != Type::kNull))
    throw Refused(Refused::Why::kMalformed, "the message's {} are malformed", name);
}

void check_sections(const Sections& sections) {
  check_section(sections.header, Type::kList, "header fields");
  check_section(sections.annotations, Type::kMap, "annotations");
  check_section(sections.properties, Type::kList, "properties");
  check_section(sections.application_properties, Type::kMap, "application properties");
  if (sections.body.null() && sections.rest.empty()) return;
  std::string_view rest = sections.rest;
  for (Value section = sections.body;; section = Value::read(rest)) {
    const Descriptor descriptor = section.descriptor();
    if (section.type() == Type::kInvalid || descriptor < Descriptor::kData ||
        descriptor > Descriptor::kFooter)
      throw Refused(Refused::Why::kMalformed, "the message is not a run of AMQP sections in their order");
    if (rest.empty()) return;
  }
}

std::optional<Duration> positive_millis(const Value& value) {
  const std::int64_t millis = value.integer().value_or(0);
  return millis > 0 ? std::optional(Duration{std::min(millis, kLatestMillis)}) : std::nullopt;
}

// A point in time if one is given, else a delay from `now`.
std::optional<WallTime> deadline(const Value& time, const Value& delay, WallTime now) {
  if (const auto since_epoch = positive_millis(time)) return WallTime{*since_epoch};
  if (const auto from_now = positive_millis(delay)) return now + *from_now;
  return std::nullopt;
}

template <std::size_t kCount>
std::string encoded_section(Descriptor descriptor, const std::array<Value, kCount>& fields) {
  std::string items;
  for (const Value& field : fields) items.append(field.encoded());
  return encode::described(descriptor, encode::list(items, kCount));
}

std::string redelivery_header(const Value& original, std::uint32_t failed_deliveries, bool expires) {
  auto fields = fields_of<header::kFields>(original);
  const std::uint64_t earlier = fields[header::kDeliveryCount].unsigned_number().value_or(0);
  const std::string count = encode::uint(static_cast<std::uint32_t>(earlier + failed_deliveries));
  std::string_view count_bytes = count;
  fields[header::kDeliveryCount] = Value::read(count_bytes);
  fields[header::kFirstAcquirer] = {};
  if (!expires) fields[header::kTimeToLive] = {};
  return encoded_section(Descriptor::kHeader, fields);
}

// `added` are pairs of a key and a text, which replace any with those keys.
using TextPairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;
std::string map_section_with(Descriptor descriptor, const Value& original, TextPairs added) {
  const auto encode_key = descriptor == Descriptor::kMessageAnnotations ? encode::symbol : encode::string;
  std::string items;
  for (const auto& [key, text] : added) items += encode_key(key) + encode::string(text);
  auto count = static_cast<std::uint32_t>(2 * added.size());
  for (Items others(original); others.left() > 0;) {
    const Value key = others.next();
    const Value value = others.next();
    if (std::ranges::count(added, key.text(), &TextPairs::value_type::first) > 0) continue;
    items.append(key.encoded()).append(value.encoded());
    count += 2;
  }
  return encode::described(descriptor, encode::map(items, count));
}

std::string key_text(const Value& value) {
  const auto number = value.type() == Type::kSigned ? value.integer() : std::nullopt;
  const bool as_text = value.type() == Type::kUnsigned || value.type() == Type::kUuid;
  return number ? std::to_string(*number) : as_text ? id_text(value) : std::string(value.data());
}

std::string_view bytes_of(const Value& section) {
  return section.null() ? std::string_view{} : section.encoded();
}

}  // namespace

Message parse_message(Buffer payload, WallTime now) {
  const Sections sections(payload);
  check_sections(sections);
  const auto head = fields_of<header::kFields>(sections.header);
  const auto properties = fields_of<property::kFields>(sections.properties);
  for (const std::size_t id : {property::kMessageId, property::kCorrelationId, property::kGroupId})
    if (properties.at(id).data().size() > kMaxIdBytes)
      throw Refused(Refused::Why::kLimit, "a message, correlation or group ID has more than {} bytes",
                    kMaxIdBytes);

  Message message{.address = std::string(properties[property::kTo].text()), .sent_at = now};
  if (const auto priority = head[header::kPriority].unsigned_number())
    message.priority = std::min<std::uint64_t>(*priority, Message::kHighestPriority);
  message.expires_at = deadline(properties[property::kExpiryTime], head[header::kTimeToLive], now);
  message.group = properties[property::kGroupId].text();
  message.ends_group =
      properties[property::kGroupSequence].unsigned_number() == std::numeric_limits<std::uint32_t>::max() ||
      properties[property::kGroupSequence].integer() == -1;
  if (!sections.annotations.null()) {
    message.due_at = deadline(lookup(sections.annotations, "x-opt-delivery-time"),
                              lookup(sections.annotations, "x-opt-delivery-delay"), now);
    // 0 queue, 1 topic, 2 temporary queue, 3 temporary topic.
    if (const auto kind = lookup(sections.annotations, "x-opt-jms-dest").integer())
      message.kind = *kind % 2 == 0 ? AddressKind::kQueue : AddressKind::kTopic;
  }
  if (const Value id = lookup(sections.application_properties, "_AMQ_DUPL_ID"); !id.null()) {
    message.duplicate_id = key_text(id);
    message.imported = lookup(sections.delivery_annotations, "x-baton-imported").is_true();
  }
  message.payload = std::move(payload);
  return message;
}

std::optional<std::string> property_text(std::string_view payload, std::string_view name) {
  const Value value = lookup(Sections(payload).application_properties, name);
  if (value.type() == Type::kBoolean) return value.is_true() ? "true" : "false";
  return value.null() ? std::nullopt : std::optional(key_text(value));
}

Outgoing outgoing_payload(const Message& message, std::uint32_t failed_deliveries) {
  const Sections sections(message.payload);
  std::string_view rest = message.payload;
  if (message.parts) rest.remove_suffix(footer_of_streamed(rest).size());
  // A message that was dead-lettered does not expire any more, and clients check that themselves.
  const bool expires = message.expires_at.has_value();
  const bool drop_time_to_live =
      !expires && positive_millis(fields_of<header::kTimeToLive + 1>(sections.header).back());
  const bool drop_expiry_time =
      !expires && positive_millis(fields_of<property::kExpiryTime + 1>(sections.properties).back());
  const bool new_header = failed_deliveries > 0 || drop_time_to_live;
  if (!new_header && !drop_expiry_time && !message.origin && !message.relocated &&
      sections.delivery_annotations.null())
    return {.rest = rest};

  std::string head;
  head +=
      new_header ? redelivery_header(sections.header, failed_deliveries, expires) : bytes_of(sections.header);
  const auto& origin = message.origin;
  const std::string_view address = split_name(message.address).address;
  head += origin              ? map_section_with(Descriptor::kMessageAnnotations, sections.annotations,
                                                 {{kOriginAddress, address},
                                                  {kOriginQueue, origin->queue},
                                                  {kOriginCause, name_of(origin->cause)}})
          : message.relocated ? map_section_with(Descriptor::kMessageAnnotations, sections.annotations,
                                                 {{kOriginAddress, address}})
                              : bytes_of(sections.annotations);
  if (drop_expiry_time) {
    auto properties = fields_of<property::kFields>(sections.properties);
    properties[property::kExpiryTime] = {};
    head += encoded_section(Descriptor::kProperties, properties);
  } else {
    head += bytes_of(sections.properties);
  }
  for (const Value& replaced :
       {sections.header, sections.delivery_annotations, sections.annotations, sections.properties})
    rest.remove_prefix(bytes_of(replaced).size());
  // On Artemis a dead Core message has its origin in properties, where JMS can read it.
  if (origin && !lookup(sections.delivery_annotations, kCoreRemainder).null()) {
    head += map_section_with(Descriptor::kApplicationProperties, sections.application_properties,
                             {{"_AMQ_ORIG_ADDRESS", address}, {"_AMQ_ORIG_QUEUE", origin->queue}});
    rest.remove_prefix(bytes_of(sections.application_properties).size());
  }
  return {std::move(head), rest};
}

PayloadSummary summarize(std::string_view payload) {
  const Sections sections(payload);
  const auto properties = fields_of<property::kFields>(sections.properties);
  PayloadSummary summary{.message_id = id_text(properties[property::kMessageId]),
                         .correlation_id = id_text(properties[property::kCorrelationId]),
                         .subject = properties[property::kSubject].text(),
                         .reply_to = properties[property::kReplyTo].text(),
                         .content_type = properties[property::kContentType].text()};
  for (Items items(sections.application_properties); items.left() > 0;) {
    const std::string_view name = items.next().text();
    summary.properties.emplace_back(name, selector_value(items.next()));
  }
  const Value& body = sections.body;
  summary.body_is_text = body.type() == Type::kString || body.type() == Type::kSymbol;
  if (summary.body_is_text || body.type() == Type::kBinary) {
    summary.body = body.data();
  } else if (body.described() && body.type() != Type::kNull && body.descriptor() != Descriptor::kFooter) {
    summary.body = body.undescribed();
  }
  for (std::string_view rest = sections.rest; !rest.empty();) {
    const Value section = Value::read(rest);
    if (section.descriptor() != body.descriptor()) break;
    summary.further_body_bytes +=
        (section.type() == Type::kBinary ? section.data() : section.undescribed()).size();
  }
  return summary;
}

PayloadSummary summary_of(const Message& message) {
  PayloadSummary summary = summarize(message.payload);
  if (message.parts) summary.further_body_bytes = message.parts->body_bytes;
  return summary;
}

}  // namespace baton
