#include "broker/admin/queue_json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <variant>

#include "base/text.h"
#include "broker/amqp/payload.h"

namespace baton::admin {
namespace {

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json time_or_null(const std::optional<WallTime>& time) { return time ? Json(format_time(*time)) : Json(); }

Json property_json(const Selector::Value& value) {
  return std::visit(
      []<typename Kind>(const Kind& held) -> Json {
        if constexpr (std::is_same_v<Kind, std::monostate>) {
          return nullptr;
        } else {
          return held;
        }
      },
      value);
}

// Many clients send text in a binary section.
bool looks_like_text(std::string_view body) {
  std::string text(body);
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; });
  return printable(text) == text;
}

void add_body(Json& message, const amqp::PayloadSummary& summary, std::size_t max_bytes) {
  std::string_view body = summary.body.substr(0, max_bytes);
  // Not in the middle of a character.
  std::string_view whole = body;
  while (!whole.empty() && whole.size() < summary.body.size() && body.size() - whole.size() < 3 &&
         (summary.body[whole.size()] & 0xc0) == 0x80)
    whole.remove_suffix(1);

  const bool text = summary.body_is_text || looks_like_text(whole);
  std::string hex;
  if (!text)
    for (const char byte : body)
      fmt::format_to(std::back_inserter(hex), "{:02x}", static_cast<unsigned char>(byte));
  message["body"] = text ? whole : hex;
  message["body_encoding"] = text ? "text" : "hex";
  message["body_bytes"] = summary.body.size();
  message["body_truncated"] = body.size() < summary.body.size();
}

}  // namespace

Json queue_json(const queues::QueueStatus& queue) {
  return {{"name", queue.name},
          {"kind", name_of(queue.kind)},
          {"depth", queue.depth},
          {"in_flight", queue.in_flight},
          {"consumers", queue.consumers},
          {"oldest_age_seconds", in_seconds(queue.oldest_age)},
          {"scheduled", queue.scheduled},
          {"bytes", queue.bytes},
          {"paused", queue.paused},
          {"full", queue.full},
          {"temporary", queue.temporary},
          {"address", queue.address},
          {"selector", text_or_null(queue.selector)},
          {"added", queue.counters.added},
          {"delivered", queue.counters.delivered},
          {"acknowledged", queue.counters.acknowledged},
          {"expired", queue.counters.expired},
          {"dead_lettered", queue.counters.dead_lettered}};
}

Json policy_json(const config::QueuePolicy& policy) {
  return {{"max_messages", policy.max_messages},
          {"max_bytes", policy.max_bytes},
          {"max_deliveries", policy.max_deliveries},
          {"redelivery_delay_seconds", in_seconds(policy.redelivery_delay)},
          {"time_to_live_seconds", in_seconds(policy.time_to_live)},
          {"dead_letter_queue", policy.dead_letter_queue},
          {"expiry_queue", policy.expiry_queue}};
}

Json consumer_json(const queues::ConsumerStatus& consumer) {
  return {{"client", consumer.client},
          {"selector", text_or_null(consumer.selector)},
          {"browsing", consumer.browsing},
          {"in_flight", consumer.in_flight}};
}

Json message_json(const queues::Delivery& delivery, std::size_t max_body_bytes) {
  constexpr std::size_t kMaxProperties = 256;
  const queues::Message& message = *delivery.message;
  const amqp::PayloadSummary summary = amqp::summarize(message.payload);
  Json properties = Json::object();
  for (const auto& [name, value] : summary.properties)
    if (properties.size() < kMaxProperties) properties[std::string(name)] = property_json(value);

  Json json{{"sequence", delivery.receipt.sequence},
            {"message_id", text_or_null(summary.message_id)},
            {"correlation_id", text_or_null(summary.correlation_id)},
            {"subject", text_or_null(summary.subject)},
            {"reply_to", text_or_null(summary.reply_to)},
            {"content_type", text_or_null(summary.content_type)},
            {"group", text_or_null(message.group)},
            {"priority", message.priority},
            {"sent_at", format_time(message.sent_at)},
            {"due_at", time_or_null(message.due_at)},
            {"expires_at", time_or_null(message.expires_at)},
            {"failed_deliveries", delivery.failed_deliveries},
            {"origin", message.origin
                           ? Json{{"queue", message.origin->queue}, {"cause", name_of(message.origin->cause)}}
                           : Json()},
            {"properties", properties}};
  add_body(json, summary, max_body_bytes);
  return json;
}

}  // namespace baton::admin
