#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/time.h"

namespace baton::client {

// The application property by which a broker recognises a message that is sent again.
inline constexpr const char* kDuplicateId = "_AMQ_DUPL_ID";

// Other AMQP types are decoded to their text.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

// A durable AMQP message. Empty fields are left out.
struct Message {
  std::string body;
  bool text = true;  // The body is an AMQP string, not a data section.

  std::string id;
  std::string correlation_id;
  std::string to;
  std::string reply_to;
  std::string subject;
  std::string content_type;
  std::string group_id;
  std::uint8_t priority = 4;
  Duration time_to_live{0};
  std::uint32_t delivery_count = 0;
  std::map<std::string, Value> properties;
  std::map<std::string, Value> annotations;

  [[nodiscard]] std::string encode() const;
  // Nothing if `encoded` is not an AMQP message.
  static std::optional<Message> decode(std::string_view encoded);

  bool operator==(const Message&) const = default;
};

}  // namespace baton::client
