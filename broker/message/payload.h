#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/message/message.h"
#include "broker/selector/selector.h"

// Messages whose payload is a run of AMQP sections.
namespace baton {

// Takes the payload, and from it what routing needs. The address is that of the `to` property. Throws Refused
// if the sections are malformed.
Message parse_message(Buffer payload, WallTime now);

// The sections as a consumer gets them: `head`, then `rest`, which points into the message. Those of a
// streamed message end before its body.
struct Outgoing {
  std::string head;
  std::string_view rest;
};
Outgoing outgoing_payload(const Message& message, std::uint32_t failed_deliveries);

// An application property as text. Empty if the message lacks it.
std::optional<std::string> property_text(std::string_view payload, std::string_view name);

// The SelectorCompiler for JMS selectors.
Filter compile_selector(const std::string& selector);

// A payload for people to read. Text is as it was sent, so it may be anything, and points into the payload.
struct PayloadSummary {
  std::string message_id;
  std::string correlation_id;
  std::string_view subject;
  std::string_view reply_to;
  std::string_view content_type;
  std::vector<std::pair<std::string_view, Selector::Value>> properties;
  std::string_view body;  // A string or binary value, the first data section, or else the encoded value.
  bool body_is_text = false;
  std::size_t further_body_bytes = 0;  // In the sections after the first.
};
PayloadSummary summarize(std::string_view payload);
// The same, counting the body of a streamed message among the further bytes.
PayloadSummary summary_of(const Message& message);

}  // namespace baton
