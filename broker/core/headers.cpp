#include "broker/core/headers.h"

namespace baton::core {

Headers Headers::read(Reader& in) {
  constexpr std::int64_t kUuidBytes = 16;
  Headers headers;
  headers.id = in.i64();
  if (in.flag()) headers.address = in.bytes();
  if (in.flag()) headers.user_id = in.take(kUuidBytes);
  headers.type = BodyType{in.i8()};
  headers.durable = in.flag();
  headers.expires_at_ms = in.i64();
  headers.timestamp_ms = in.i64();
  headers.priority = in.i8();
  return headers;
}

void Headers::write(Writer& out) const {
  out.i64(id).flag(!address.empty());
  if (!address.empty()) out.bytes(address);
  out.flag(!user_id.empty()).raw(user_id).i8(static_cast<std::int8_t>(type)).flag(durable);
  out.i64(expires_at_ms).i64(timestamp_ms).i8(priority);
}

}  // namespace baton::core
