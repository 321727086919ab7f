#include "broker/admin/message_json.h"

#include "base/bytes.h"
#include "base/text.h"
#include "broker/message/payload.h"

namespace baton::admin {
namespace {

constexpr std::size_t kMaxShownProperties = 256;
// A subject or a property may be as long as a whole message.
constexpr std::size_t kMaxShownFieldBytes = kKiB;

Json time_or_null(const std::optional<WallTime>& time) { return time ? Json(format_time(*time)) : Json(); }

// At most `max_bytes` of `text`, cut between UTF-8 characters.
std::string_view start_of(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  std::size_t size = max_bytes;
  while (size > 0 && max_bytes - size < 3 && (text[size] & 0xc0) == 0x80) --size;
  return text.substr(0, size);
}

std::string shortened(std::string_view text) {
  return std::string(start_of(text, kMaxShownFieldBytes)) + (text.size() > kMaxShownFieldBytes ? "..." : "");
}

// Many clients send text in a binary section.
bool looks_like_text(std::string_view body) {
  std::string text(body);
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; });
  // printable() is slow on binary data, and the first bytes already rule out most binary bodies.
  const std::string_view start = start_of(text, 64);
  return printable(start) == start && printable(text) == text;
}

std::string in_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const char byte : bytes) {
    hex += kDigits[(byte >> 4) & 0xf];
    hex += kDigits[byte & 0xf];
  }
  return hex;
}

Json properties_json(const PayloadSummary& summary) {
  Json properties = Json::object();
  for (const auto& [name, value] : summary.properties) {
    if (properties.size() == kMaxShownProperties) break;
    const auto* text = std::get_if<std::string_view>(&value);
    properties[shortened(name)] = text != nullptr ? Json(shortened(*text)) : property_json(value);
  }
  return properties;
}

}  // namespace

void add_body(Json& message, std::string_view body, bool is_text, std::size_t max_bytes) {
  const std::string_view start = start_of(body, max_bytes);
  const bool text = is_text || looks_like_text(start);
  message["body"] = text ? std::string(start) : in_hex(body.substr(0, max_bytes));
  message["body_encoding"] = text ? "text" : "hex";
  message["body_bytes"] = body.size();
  message["body_truncated"] = body.size() > max_bytes;
}

void add_body(Json& message, const PayloadSummary& summary, std::size_t max_bytes) {
  add_body(message, summary.body, summary.body_is_text, max_bytes);
  if (summary.further_body_bytes > 0)
    message.update(
        {{"body_bytes", summary.body.size() + summary.further_body_bytes}, {"body_truncated", true}});
}

std::string_view state_name(queues::MessageState state) {
  if (state == queues::MessageState::kWaiting) return "waiting";
  return state == queues::MessageState::kScheduled ? "scheduled" : "in-flight";
}

std::string_view connection_of(std::string_view consumer) { return consumer.substr(0, consumer.find('.')); }

Json message_json(const queues::Browsed& browsed, std::size_t max_body_bytes) {
  const Message& message = *browsed.message;
  // The end of a redelivery delay is only in the place.
  const auto* due = std::get_if<queues::DuePlace>(&browsed.place.place);
  const auto& holder = browsed.holder;
  const PayloadSummary summary = summary_of(message);
  Json json{{"id", browsed.place.text()},
            {"state", state_name(browsed.state)},
            {"message_id", text_or_null(summary.message_id)},
            {"correlation_id", text_or_null(summary.correlation_id)},
            {"subject", text_or_null(shortened(summary.subject))},
            {"reply_to", text_or_null(shortened(summary.reply_to))},
            {"content_type", text_or_null(shortened(summary.content_type))},
            {"group_id", text_or_null(message.group)},
            {"priority", message.priority},
            {"sent_at", format_time(message.sent_at)},
            {"due_at", time_or_null(due != nullptr ? from_millis(static_cast<std::int64_t>(due->due))
                                                   : message.due_at)},
            {"expires_at", time_or_null(message.expires_at)},
            {"failed_deliveries", browsed.failed_deliveries},
            {"holder", holder ? Json{{"connection", connection_of(holder->consumer)},
                                     {"consumer", holder->consumer},
                                     {"client", holder->client},
                                     {"held_seconds", in_seconds(holder->held_for)}}
                              : Json()},
            {"origin", message.origin
                           ? Json{{"queue", message.origin->queue}, {"cause", name_of(message.origin->cause)}}
                           : Json()},
            {"properties", properties_json(summary)}};
  add_body(json, summary, max_body_bytes);
  return json;
}

}  // namespace baton::admin
