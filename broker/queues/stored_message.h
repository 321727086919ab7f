#pragma once

#include <cstdint>

#include "broker/queues/stored.h"

namespace baton::queues {

// A message in memory, and how its row in a queue stores it. A row is one of three kinds:
//   the whole message, if `body` is unset;
//   a Reference to a shared body, which holds the head and the payload;
//   a SharingMessage, if `own_head` is set: the head is in the row, and the payload in a shared body.
struct StoredMessage {
  MessagePtr message;
  Reference body;
  bool own_head = false;
  bool head_only = false;  // The payload was not read, so that of `message` is empty.

  [[nodiscard]] bool shared() const { return body.body_id != 0; }
  // Of the payload and any parts, whether they are in memory or not.
  [[nodiscard]] std::uint64_t size() const { return shared() ? body.size : message->payload.size(); }
};

}  // namespace baton::queues
