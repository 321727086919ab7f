#include "tests/sim/payload.h"

#include <charconv>

#include "base/bytes.h"
#include "broker/message/codec.h"

namespace baton::sim {
namespace {

constexpr std::string_view kIdPrefix = "simulated message ";

std::string encode_timestamp(WallTime time) {
  std::string encoded = "\x83";
  put_fixed(encoded, to_millis(time));
  return encoded;
}

}  // namespace

std::string encode_payload(MessageId id, const Fields& fields) {
  namespace encode = amqp::encode;
  using amqp::Descriptor;
  const std::string null(encode::kNull);
  const std::string number = std::to_string(id);

  std::string payload =
      encode::described(Descriptor::kHeader, encode::list({encode::kTrue, encode::ubyte(fields.priority)}));
  if (fields.due_at) {
    payload += encode::described(
        Descriptor::kMessageAnnotations,
        encode::map(encode::symbol("x-opt-delivery-time") + encode_timestamp(*fields.due_at), 2));
  }
  const std::string expiry = fields.expires_at ? encode_timestamp(*fields.expires_at) : null;
  const std::string group = fields.group.empty() ? null : encode::string(fields.group);
  payload +=
      encode::described(Descriptor::kProperties,
                        encode::list({null, null, null, null, null, null, null, null, expiry, null, group}));

  std::string properties = encode::string("parity") + encode::uint(id % 2);
  if (fields.has_duplicate_id) properties += encode::string("_AMQ_DUPL_ID") + encode::string(number);
  payload += encode::described(Descriptor::kApplicationProperties,
                               encode::map(properties, fields.has_duplicate_id ? 4 : 2));

  std::string body = std::string(kIdPrefix) + number;
  body.append(fields.body_bytes, static_cast<char>('a' + id % 26));
  return payload + encode::described(Descriptor::kData, encode::binary(body));
}

std::optional<MessageId> message_id_in(std::string_view bytes) {
  const std::size_t at = bytes.find(kIdPrefix);
  if (at == std::string_view::npos) return std::nullopt;
  MessageId id = 0;
  std::from_chars(bytes.data() + at + kIdPrefix.size(), bytes.data() + bytes.size(), id);
  return id;
}

}  // namespace baton::sim
