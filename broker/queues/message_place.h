#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "broker/queues/stored.h"

namespace baton::queues {

// Names one message of a queue for an operator. It holds through a failover, and never comes to name another
// message. A scheduled message gets a new one when it becomes due.
struct MessagePlace {
  std::uint64_t owner = 0;  // The ID of the queue, or of its schedule.
  std::variant<Place, DuePlace> place;

  // "12-8-345", or "13-s1767225600000-7" for a scheduled message.
  [[nodiscard]] std::string text() const;
  static std::optional<MessagePlace> parse(std::string_view text);
};

}  // namespace baton::queues
