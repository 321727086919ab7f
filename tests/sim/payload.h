#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace baton::sim {

// Numbers all messages of a run, in the order in which clients make them.
using MessageId = std::size_t;

// What a client puts in a message.
struct Fields {
  std::size_t body_bytes = 0;
  std::uint8_t priority = 4;
  std::string group;
  bool has_duplicate_id = false;
  std::optional<WallTime> due_at;
  std::optional<WallTime> expires_at;
};

// This selector picks the messages with an even ID.
inline constexpr const char* kEvenSelector = "parity = 0";

// The message's AMQP sections.
std::string encode_payload(MessageId id, const Fields& fields);
// Finds the ID in a payload, or in a journal row that holds one.
std::optional<MessageId> message_id_in(std::string_view bytes);

}  // namespace baton::sim
