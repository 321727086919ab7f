#include "broker/queues/unreadable.h"

#include <utility>

#include "base/text.h"
#include "broker/message/codec.h"
#include "broker/queues/stored.h"

namespace baton::queues {

void UnreadableCount::add_row(std::string_view value) {
  if (const auto message = decode_message_head(value)) {
    if (message->address == kUnreadableQueue) ++set_aside;
  } else if (!decode_reference(value)) {
    ++waiting;
  }
}

Message unreadable_message(const std::string& queue, const Row& row) {
  namespace encode = amqp::encode;
  const std::string properties = encode::string("queue") + encode::string(queue) + encode::string("key") +
                                 encode::string(upper_hex(row.key));
  return {.payload = encode::described(amqp::Descriptor::kApplicationProperties, encode::map(properties, 4)) +
                     encode::described(amqp::Descriptor::kData, encode::binary(row.value)),
          .address = std::string(kUnreadableQueue),
          .sent_at = wall_now(),
          .unreadable = true};
}

Message message_in(const std::string& queue, Row row) {
  auto message = take_message(row.value);
  return message ? std::move(*message) : unreadable_message(queue, row);
}

}  // namespace baton::queues
