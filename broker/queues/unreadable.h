#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "broker/message/address.h"
#include "broker/message/message.h"

namespace baton::queues {

// Counts the messages that cannot be decoded among the rows of Table::kMessages.
struct UnreadableCount {
  std::uint64_t waiting = 0;  // Still in their queues.
  std::uint64_t set_aside = 0;

  void add_row(std::string_view value);
};

// A message that stands for a row of `queue` that cannot be decoded. Its body is the row's value, and its
// properties `queue` and `key` say where that was.
Message unreadable_message(const std::string& queue, std::string_view key, std::string_view value,
                           MemoryBudget& memory);

}  // namespace baton::queues
