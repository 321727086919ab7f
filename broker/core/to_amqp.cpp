#include "broker/core/to_amqp.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "broker/core/bodies.h"
#include "broker/core/text.h"
#include "broker/core/values.h"
#include "broker/message/sections.h"

namespace baton::core {
namespace {

namespace encode = amqp::encode;

constexpr std::int32_t kMaxProperties = 4096;
constexpr std::int8_t kDefaultPriority = 4;

std::string encoded_byte(std::int64_t number) { return {'\x51', static_cast<char>(number)}; }

std::string encoded_time(std::int64_t millis) {
  std::string out;
  if (millis != 0) Writer(out).i8(0x83).i64(millis);
  return out;
}

// Undoes amqp::jms_id_text(), and the mark of a message ID that had no "ID:".
std::string encoded_id(std::string_view text) {
  std::string_view rest = text;
  const auto marked = [&rest](std::string_view mark) {
    const bool found = rest.starts_with(mark);
    if (found) rest.remove_prefix(mark.size());
    return found;
  };
  std::string out;
  if (marked("ID:AMQP_NO_PREFIX:") || marked("ID:AMQP_STRING:")) return encode::string(rest);
  if (marked("ID:AMQP_UUID:")) {
    if (const auto uuid = Uuid::parse(rest)) {
      out = "\x98";
      put_fixed(out, uuid->high);
      put_fixed(out, uuid->low);
    }
  } else if (marked("ID:AMQP_ULONG:")) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    if (end == rest.end() && error == std::errc{}) out = encode::ulong(number);
  } else if (marked("ID:AMQP_BINARY:")) {
    if (const auto bytes = from_hex(rest)) out = encode::binary(*bytes);
  }
  return out.empty() ? encode::string(text) : out;
}

// An empty field is null.
template <std::size_t kCount>
std::string list_section(amqp::Descriptor section, const std::array<std::string, kCount>& fields) {
  std::uint32_t count = kCount;
  while (count > 0 && fields.at(count - 1).empty()) --count;
  std::string items;
  for (std::uint32_t i = 0; i < count; ++i) items += fields.at(i).empty() ? encode::kNull : fields.at(i);
  return count == 0 ? "" : encode::described(section, encode::list(items, count));
}

struct MapSection {
  std::string items;
  std::uint32_t count = 0;

  void add(std::string_view encoded_key, std::string_view encoded_value) {
    items.append(encoded_key).append(encoded_value);
    count += 2;
  }
  [[nodiscard]] std::string encoded(amqp::Descriptor section) const {
    return count == 0 ? "" : encode::described(section, encode::map(items, count));
  }
};

// AMQP's x-opt-jms-msg-type.
std::int8_t jms_type_of(BodyType type) {
  constexpr std::array kInOrder{BodyType::kPlain, BodyType::kObject, BodyType::kMap,
                                BodyType::kBytes, BodyType::kStream, BodyType::kText};
  return static_cast<std::int8_t>((std::ranges::find(kInOrder, type) - kInOrder.begin()) % kInOrder.size());
}

// These say what is to happen to a message, so a copy from its earlier life must not count.
bool is_own_annotation(std::string_view key) {
  return key.starts_with("x-opt-jms-") || key.starts_with("x-opt-delivery-");
}

}  // namespace

class Incoming::Converter {
 public:
  Converter(Incoming& result, const Resolve& resolve) : result_(result), resolve_(resolve) {}

  void add(const Property& property) {
    std::string key;
    const bool named = append_utf8(key, property.name);
    if (named && take_for_itself(key, property.value)) return;
    const bool exact = named && !place(key, property.value) && add_application_property(key, property.value);
    if (!exact) kept_.add(property);
  }

  void finish(const Headers& headers, WallTime now) {
    std::string address;
    if (!append_utf8(address, headers.address) || address.empty())
      throw Refused(Refused::Why::kInvalid, "the message has no address, or one that is not Unicode");
    Target target = resolve_(address);
    if (target.kind == AddressKind::kAny && routing_) target.kind = kind_of_routing(*routing_);
    annotate("x-opt-jms-msg-type", encoded_byte(jms_type_of(headers.type)));
    if (target.kind != AddressKind::kAny)
      annotate("x-opt-jms-dest", encoded_byte(target.kind == AddressKind::kTopic ? 1 : 0));
    fields_[amqp::property::kTo] = encode::string(target.address);
    result_.address_ = std::move(target.address);
    add_headers(headers, now);

    result_.header_ = list_section(amqp::Descriptor::kHeader, header_);
    std::string& remainder = result_.remainder_ = encoded_byte(static_cast<std::int8_t>(headers.type));
    remainder += routing_ ? encoded_byte(*routing_) : encode::kNull;
    remainder += headers.user_id.empty() ? encode::kNull : encode::binary(headers.user_id);
    remainder += connection_id_.empty() ? encode::kNull : encode::string(connection_id_);
    remainder += kept_bytes_.size() == 1 ? encode::kNull : encode::binary(kept_bytes_);
    result_.middle_ = annotations_.encoded(amqp::Descriptor::kMessageAnnotations) +
                      list_section(amqp::Descriptor::kProperties, fields_) +
                      application_.encoded(amqp::Descriptor::kApplicationProperties);
    result_.footer_ = footer_.encoded(amqp::Descriptor::kFooter);
  }

 private:
  void annotate(std::string_view key, std::string_view value) {
    annotations_.add(encode::symbol(key), value);
  }

  void add_headers(const Headers& headers, WallTime now) {
    if (headers.durable) header_[amqp::header::kDurable] = encode::kTrue;
    if (headers.priority != kDefaultPriority)
      header_[amqp::header::kPriority] = encode::ubyte(std::max<std::int8_t>(headers.priority, 0));
    if (headers.expires_at_ms > 0) {
      const std::int64_t left = std::clamp<std::int64_t>(headers.expires_at_ms - to_millis(now), 1,
                                                         std::numeric_limits<std::uint32_t>::max());
      header_[amqp::header::kTimeToLive] = encode::uint(static_cast<std::uint32_t>(left));
      fields_[amqp::property::kExpiryTime] = encoded_time(headers.expires_at_ms);
    }
    fields_[amqp::property::kCreationTime] = encoded_time(headers.timestamp_ms);
    if (headers.type == BodyType::kObject)
      fields_[amqp::property::kContentType] = encode::symbol(kJavaContentType);
    if (std::string& id = fields_[amqp::property::kMessageId]; id.empty() && !headers.user_id.empty()) {
      ByteReader uuid(headers.user_id);
      id = encode::string("ID:" + Uuid{uuid.fixed<std::uint64_t>(), uuid.fixed<std::uint64_t>()}.text());
    }
  }

  // For those that need not be kept as they are: two that every JMS message has, and those about its
  // transfer.
  bool take_for_itself(std::string_view key, const TypedValue& value) {
    if (key == name::kRouting && value.tag == ValueTag::kByte) {
      routing_ = value.integer();
    } else if (key == name::kConnectionId && value.tag == ValueTag::kString && !value.data.empty()) {
      connection_id_.clear();
      return append_utf8(connection_id_, value.data);
    } else if (key == name::kCompressed) {
      result_.compressed_ = value.is_true();
    } else if (key == name::kLargeSize) {
      result_.inflated_size_ = value.integer();
    } else {
      return false;
    }
    return true;
  }

  bool add_application_property(std::string_view key, const TypedValue& value) {
    application_.add(encode::string(key), {});
    return append_amqp(application_.items, value);
  }

  // Puts a property where AMQP has it, if anywhere. False if that is among the application properties.
  bool place(std::string_view key, const TypedValue& value) {
    if (!key.starts_with("JMS") && !key.starts_with('_') && key != name::kAmqpId) return false;
    if (value.tag == ValueTag::kString && place_text(key, to_utf8(value.data))) return true;
    if (const auto number = value.integer(); number && place_number(key, *number)) return true;
    if (key == name::kCorrelationId && value.tag == ValueTag::kBytes)
      fields_[amqp::property::kCorrelationId] = encode::binary(value.data);
    if (key == name::kFirstAcquirer)
      header_[amqp::header::kFirstAcquirer] = value.is_true() ? encode::kTrue : encode::kFalse;
    place_in_map(annotations_, key, value, name::kAnnotation, name::kEncodedAnnotation);
    place_in_map(footer_, key, value, name::kFooter, name::kEncodedFooter);
    const bool jms_header = key.starts_with("JMS") && !key.starts_with("JMSX") && !key.starts_with("JMS_");
    return jms_header || key.starts_with("JMS_AMQP_") || key == name::kRouting || key == name::kConnectionId;
  }

  bool place_text(std::string_view key, const std::string& text) {
    namespace field = amqp::property;
    if (key == name::kReplyTo) {
      place_reply_to(text);
    } else if (key == name::kCorrelationId || key == name::kAmqpId) {
      fields_.at(key == name::kAmqpId ? field::kMessageId : field::kCorrelationId) = encoded_id(text);
    } else if (key == name::kGroup || key == name::kReplyToGroup) {
      fields_.at(key == name::kGroup ? field::kGroupId : field::kReplyToGroupId) = encode::string(text);
    } else if (key == name::kContentType || key == name::kContentEncoding) {
      fields_.at(key == name::kContentType ? field::kContentType : field::kContentEncoding) =
          encode::symbol(text);
    } else if (key == name::kSubject) {
      fields_[field::kSubject] = encode::string(text);
    } else if (key == name::kUser) {
      fields_[field::kUserId] = encode::binary(text);
    } else {
      return false;
    }
    return true;
  }

  bool place_number(std::string_view key, std::int64_t number) {
    if (key == name::kGroupSequence) {
      fields_[amqp::property::kGroupSequence] = encode::uint(static_cast<std::uint32_t>(number));
    } else if (key == name::kDueAt) {
      std::string due;
      Writer(due).i8(0x81).i64(number);
      if (number > 0) annotate("x-opt-delivery-time", due);
    } else if (key == name::kAmqpBody) {
      result_.former_ = static_cast<AmqpBody>(number);
    } else {
      return false;
    }
    return true;
  }

  void place_reply_to(std::string_view destination) {
    const auto* scheme =
        std::ranges::find_if(kReplySchemes, [&](auto each) { return destination.starts_with(each); });
    const bool known = scheme != kReplySchemes.end();
    if (known) destination.remove_prefix(scheme->size());
    fields_[amqp::property::kReplyTo] = encode::string(resolve_(destination).address);
    annotate("x-opt-jms-reply-to", encoded_byte(known ? scheme - kReplySchemes.begin() : 0));
  }

  static void place_in_map(MapSection& map, std::string_view key, const TypedValue& value,
                           std::string_view prefix, std::string_view encoded_prefix) {
    const bool encoded = key.starts_with(encoded_prefix);
    if (!encoded && !key.starts_with(prefix)) return;
    key.remove_prefix(encoded ? encoded_prefix.size() : prefix.size());
    if (is_own_annotation(key)) return;
    std::string item;
    std::string_view rest = value.data;
    int budget = kMaxProperties;
    if (encoded && value.tag == ValueTag::kBytes && amqp::Value::read(rest).well_formed(budget) &&
        rest.empty()) {
      item = value.data;
    } else {
      append_amqp(item, value);
    }
    map.add(encode::symbol(key), item);
  }

  Incoming& result_;
  const Resolve& resolve_;
  std::array<std::string, amqp::header::kFields> header_;
  std::array<std::string, amqp::property::kFields> fields_;
  MapSection annotations_;
  MapSection application_;
  MapSection footer_;
  std::optional<std::int64_t> routing_;
  std::string connection_id_;
  std::string kept_bytes_;
  Writer kept_writer_{kept_bytes_};
  PropertyWriter kept_{kept_writer_};
};

Incoming::Incoming(const Headers& headers, Reader& properties, const Resolve& resolve, WallTime now)
    : type_(headers.type) {
  Converter converter(*this, resolve);
  PropertyReader reader(properties);
  if (reader.left() > kMaxProperties)
    throw Refused(Refused::Why::kLimit, "the message has more than {} properties", kMaxProperties);
  while (reader.left() > 0) converter.add(reader.next());
  converter.finish(headers, now);
}

std::string Incoming::head(std::optional<std::string_view> kept_body) const {
  const std::string fields =
      kept_body ? encode::list(remainder_ + encode::binary(*kept_body), amqp::remainder::kFields)
                : encode::list(remainder_, amqp::remainder::kBody);
  return header_ +
         encode::described(amqp::Descriptor::kDeliveryAnnotations,
                           encode::map(encode::symbol(amqp::kCoreRemainder) + fields, 2)) +
         middle_;
}

std::string Incoming::payload(std::string_view body) const {
  constexpr std::size_t kSectionOverhead = 16;
  std::string out = head(std::nullopt);
  const std::size_t head_size = out.size();
  out.reserve(head_size + body.size() / (type_ == BodyType::kText ? 2 : 1) + footer_.size() +
              kSectionOverhead);
  if (!append_amqp_body(out, type_, former_, body)) out.replace(0, head_size, head(body));
  out += footer_;
  return out;
}

}  // namespace baton::core
