#include "broker/message/sections.h"

#include <array>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/text.h"

namespace baton::amqp {

Sections::Sections(std::string_view payload) : rest(payload) {
  const std::array in_order{&header, &delivery_annotations, &annotations, &properties,
                            &application_properties};
  std::uint64_t next = 0;
  while (!rest.empty()) {
    const Value section = Value::read(rest);
    const std::uint64_t place =
        static_cast<std::uint64_t>(section.descriptor()) - static_cast<std::uint64_t>(Descriptor::kHeader);
    if (place < next || place >= in_order.size() || section.type() == Type::kInvalid) {
      body = section;
      return;
    }
    *in_order.at(place) = section;
    next = place + 1;
  }
}

Selector::Value selector_value(const Value& value) {
  if (value.type() == Type::kBoolean) return value.is_true();
  if (value.type() == Type::kString || value.type() == Type::kSymbol) return value.text();
  if (const auto number = value.floating()) return *number;
  if (const auto number = value.integer()) return *number;
  if (value.type() == Type::kNull) return {};
  return Selector::Opaque{value.encoded()};
}

std::string id_text(const Value& id) {
  if (const auto number = id.unsigned_number()) return std::to_string(*number);
  if (id.type() == Type::kUuid) {
    ByteReader bytes(id.data());
    return Uuid{bytes.fixed<std::uint64_t>(), bytes.fixed<std::uint64_t>()}.text();
  }
  return id.type() == Type::kBinary ? upper_hex(id.data()) : std::string(id.text());
}

std::string jms_id_text(const Value& id) {
  std::string text = id_text(id);
  if (id.type() == Type::kUuid) return "ID:AMQP_UUID:" + text;
  if (id.type() == Type::kUnsigned) return "ID:AMQP_ULONG:" + text;
  if (id.type() == Type::kBinary) return "ID:AMQP_BINARY:" + text;
  for (const char* mark :
       {"ID:AMQP_UUID:", "ID:AMQP_ULONG:", "ID:AMQP_BINARY:", "ID:AMQP_STRING:", "ID:AMQP_NO_PREFIX:"})
    if (text.starts_with(mark)) return "ID:AMQP_STRING:" + text;
  return text;
}

}  // namespace baton::amqp
