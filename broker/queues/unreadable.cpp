#include "broker/queues/unreadable.h"

#include <utility>

#include "base/text.h"
#include "broker/message/codec.h"
#include "broker/queues/stored.h"

namespace baton::queues {

void UnreadableCount::add_row(std::string_view value) {
  // A message with a shared body is counted once, at the body's row.
  if (decode_reference(value) || decode_sharing_message(value) || is_part(value)) return;
  const auto message = decode_message_head(value);
  if (!message) {
    ++waiting;
  } else if (message->address == kUnreadableQueue) {
    ++set_aside;
  }
}

Message unreadable_message(const std::string& queue, std::string_view key, std::string_view value,
                           MemoryBudget& memory) {
  namespace encode = amqp::encode;
  const std::string properties = encode::string("queue") + encode::string(queue) + encode::string("key") +
                                 encode::string(upper_hex(key));
  std::string payload =
      encode::described(amqp::Descriptor::kApplicationProperties, encode::map(properties, 4)) +
      encode::described(amqp::Descriptor::kData, "\xb0");  // Binary, with a size of four bytes.
  put_fixed(payload, static_cast<std::uint32_t>(value.size()));
  payload.append(value);
  Reservation reservation = memory.reserve(payload.capacity());
  return {.payload = Buffer(std::move(payload), std::move(reservation)),
          .address = std::string(kUnreadableQueue),
          .sent_at = wall_now(),
          .unreadable = true};
}

}  // namespace baton::queues
