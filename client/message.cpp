#include "client/message.h"

#include <proton/error.h>
#include <proton/message.h>
#include <proton/object.h>

#include <array>
#include <memory>

#include "base/bytes.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "client/proton.h"

namespace baton::client {
namespace {

using Fields = std::map<std::string, Value>;

// Reused, because making one costs more than encoding a message.
pn_message_t* blank_message() {
  thread_local const std::unique_ptr<pn_message_t, void (*)(pn_message_t*)> message(pn_message(),
                                                                                    pn_message_free);
  pn_message_clear(message.get());
  return message.get();
}

void put_value(pn_data_t* data, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) {
    pn_data_put_bool(data, *flag);
  } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    pn_data_put_long(data, *whole);
  } else if (const auto* real = std::get_if<double>(&value)) {
    pn_data_put_double(data, *real);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    pn_data_put_string(data, bytes_of(*text));
  } else {
    pn_data_put_null(data);
  }
}

void put_fields(pn_data_t* data, const Fields& fields, int (*put_key)(pn_data_t*, pn_bytes_t)) {
  if (fields.empty()) return;
  put_compound(data, pn_data_put_map, [&] {
    for (const auto& [key, value] : fields) {
      put_key(data, bytes_of(key));
      put_value(data, value);
    }
  });
}

// What a section holds, in Proton's own notation, such as {"a"=1}.
std::string notation_of(pn_data_t* section) {
  const std::unique_ptr<pn_string_t, void (*)(void*)> text(pn_string(""), pn_free);
  pn_inspect(section, text.get());
  const std::string described = text_of(pn_string_get(text.get()));
  return described.substr(described.find(' ') + 1);
}

Value value_of(const pn_atom_t& atom) {
  switch (atom.type) {
    case PN_NULL:
      return {};
    case PN_BOOL:
      return atom.u.as_bool;
    case PN_BYTE:
      return std::int64_t{atom.u.as_byte};
    case PN_UBYTE:
      return std::int64_t{atom.u.as_ubyte};
    case PN_SHORT:
      return std::int64_t{atom.u.as_short};
    case PN_USHORT:
      return std::int64_t{atom.u.as_ushort};
    case PN_INT:
      return std::int64_t{atom.u.as_int};
    case PN_UINT:
      return std::int64_t{atom.u.as_uint};
    case PN_LONG:
    case PN_TIMESTAMP:
      return atom.u.as_long;
    case PN_ULONG:
      return atom.u.as_long >= 0 ? Value{atom.u.as_long} : Value{std::to_string(atom.u.as_ulong)};
    case PN_FLOAT:
      return double{atom.u.as_float};
    case PN_DOUBLE:
      return atom.u.as_double;
    case PN_STRING:
    case PN_SYMBOL:
    case PN_BINARY:
      return text_of(atom.u.as_bytes);
    case PN_UUID: {
      ByteReader reader({atom.u.as_uuid.bytes, sizeof atom.u.as_uuid.bytes});
      return Uuid{reader.fixed<std::uint64_t>(), reader.fixed<std::uint64_t>()}.text();
    }
    default:
      return fmt::format("({})", pn_type_name(atom.type));
  }
}

// IDs and keys are text or numbers.
std::string name_from(const pn_atom_t& atom) {
  const auto value = value_of(atom);
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  return std::holds_alternative<std::string>(value) ? std::get<std::string>(value) : "";
}

Fields fields_of(pn_data_t* data) {
  Fields fields;
  pn_data_rewind(data);
  if (!pn_data_next(data) || pn_data_type(data) != PN_MAP) return fields;
  pn_data_enter(data);
  while (pn_data_next(data)) {
    const auto key = name_from(pn_data_get_atom(data));
    if (pn_data_next(data)) fields[key] = value_of(pn_data_get_atom(data));
  }
  return fields;
}

// As `baton queue browse` shows it.
std::string id_text(const pn_msgid_t& id) {
  return id.type == PN_BINARY ? upper_hex(text_of(id.u.as_bytes)) : name_from(id);
}

// `descriptor` is at a section's number or symbol.
bool names_body(pn_data_t* descriptor) {
  const std::uint64_t code = pn_data_get_ulong(descriptor);
  const std::string symbol = text_of(pn_data_get_symbol(descriptor));
  return (code >= 0x75 && code <= 0x77) || symbol == "amqp:data:binary" || symbol.starts_with("amqp:amqp-");
}

// Proton's own decoding keeps only the last section of a body.
void read_body(std::string_view encoded, pn_data_t* section, Message& message) {
  while (!encoded.empty()) {
    pn_data_clear(section);
    const auto size = pn_data_decode(section, encoded.data(), encoded.size());
    if (size <= 0) return;
    encoded.remove_prefix(size);
    pn_data_rewind(section);
    if (!pn_data_next(section) || !pn_data_enter(section) || !pn_data_next(section)) continue;
    if (!names_body(section) || !pn_data_next(section)) continue;
    const pn_type_t type = pn_data_type(section);
    message.text = type != PN_BINARY;
    if (type == PN_BINARY || type == PN_STRING) {
      message.body += text_of(pn_data_get_bytes(section));
    } else if (type != PN_NULL) {
      message.body += notation_of(section);
    }
  }
}

pn_msgid_t id_from(const std::string& text) { return {PN_STRING, {.as_bytes = bytes_of(text)}}; }

struct TextField {
  std::string Message::* member;
  const char* (*get)(pn_message_t*);
  int (*set)(pn_message_t*, const char*);
};

const std::array<TextField, 5> kTextFields{{
    {&Message::to, pn_message_get_address, pn_message_set_address},
    {&Message::reply_to, pn_message_get_reply_to, pn_message_set_reply_to},
    {&Message::subject, pn_message_get_subject, pn_message_set_subject},
    {&Message::content_type, pn_message_get_content_type, pn_message_set_content_type},
    {&Message::group_id, pn_message_get_group_id, pn_message_set_group_id},
}};

}  // namespace

std::string Message::encode() const {
  auto* message = blank_message();
  pn_message_set_durable(message, true);
  pn_message_set_priority(message, priority);
  pn_message_set_ttl(message, static_cast<pn_millis_t>(time_to_live.count()));
  pn_message_set_delivery_count(message, delivery_count);
  if (!id.empty()) pn_message_set_id(message, id_from(id));
  if (!correlation_id.empty()) pn_message_set_correlation_id(message, id_from(correlation_id));
  for (const auto& field : kTextFields)
    if (!(this->*field.member).empty()) field.set(message, (this->*field.member).c_str());
  put_fields(pn_message_annotations(message), annotations, pn_data_put_symbol);
  put_fields(pn_message_properties(message), properties, pn_data_put_string);
  pn_message_set_inferred(message, !text);
  (text ? pn_data_put_string : pn_data_put_binary)(pn_message_body(message), bytes_of(body));

  std::string encoded(body.size() + 256, '\0');
  while (true) {
    auto size = encoded.size();
    const int status = pn_message_encode(message, encoded.data(), &size);
    if (status != 0 && status != PN_OVERFLOW) throw Error("cannot encode the message: {}", pn_code(status));
    encoded.resize(status == 0 ? size : 2 * encoded.size());
    if (status == 0) return encoded;
  }
}

std::optional<Message> Message::decode(std::string_view encoded) {
  // Every section is a described value, which starts with a zero.
  if (!encoded.starts_with('\0')) return std::nullopt;
  auto* source = blank_message();
  if (pn_message_decode(source, encoded.data(), encoded.size()) != 0) return std::nullopt;

  Message message;
  message.priority = pn_message_get_priority(source);
  message.time_to_live = Duration{pn_message_get_ttl(source)};
  message.delivery_count = pn_message_get_delivery_count(source);
  message.id = id_text(pn_message_get_id(source));
  message.correlation_id = id_text(pn_message_get_correlation_id(source));
  for (const auto& field : kTextFields) message.*field.member = text_of(field.get(source));
  message.annotations = fields_of(pn_message_annotations(source));
  message.properties = fields_of(pn_message_properties(source));
  read_body(encoded, pn_message_body(source), message);
  return message;
}

}  // namespace baton::client
