#pragma once

#include <string>
#include <string_view>

#include "broker/queues/message.h"
#include "journal/tables.h"

namespace baton::queues {

// Where the bytes of stored messages go that cannot be decoded.
inline constexpr std::string_view kUnreadableQueue = "baton.unreadable";

// A message that stands for such a row of `queue`. Its body is the row's value, and its properties `queue`
// and `key` say where that was.
Message unreadable_message(const std::string& queue, const Row& row);

// The message in the row, or else its unreadable_message().
Message message_in(const std::string& queue, Row row);

}  // namespace baton::queues
