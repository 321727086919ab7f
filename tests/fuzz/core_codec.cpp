#include <utility>

#include "base/assert.h"
#include "base/text.h"
#include "broker/core/from_amqp.h"
#include "broker/core/text.h"
#include "broker/core/to_amqp.h"
#include "broker/core/values.h"
#include "broker/message/payload.h"
#include "tests/broker/core/client.h"
#include "tests/fuzz/targets.h"

// Converts messages between Core and the stored format, and checks that Core to Core loses nothing.
namespace baton::fuzz {
namespace {

using core::BodyType;
using test::CoreMessage;

Message stored_from(const CoreMessage& sent) {
  std::string bytes;
  core::Writer out(bytes);
  sent.write_headers(out);
  core::Reader in(bytes);
  const core::Headers headers = core::Headers::read(in);
  const core::Incoming incoming(headers, in,
                                [](std::string_view name) { return core::Target{std::string(name)}; }, {});
  return parse_message(incoming.payload(sent.body), {});
}

CoreMessage delivered_from(const Message& stored) {
  MemoryBudget memory(kGiB);
  const core::CoreBody body = core::core_body(stored.payload, memory);
  std::string bytes;
  core::Writer out(bytes);
  core::write_headers(out, {stored, body});
  CoreMessage message{.body = std::string(body.bytes)};
  core::Reader in(bytes);
  message.read_headers(in);
  BATON_ASSERT(in.empty());
  return message;
}

// What a client reads from a value. Any byte but 0 is true.
std::string meaning_of(const core::TypedValue& value) {
  return fmt::format("{}:{}", static_cast<int>(value.tag),
                     value.tag == core::ValueTag::kBoolean ? (value.is_true() ? "1" : "0") : value.data);
}

// The same for a body, which can be encoded in several ways.
std::vector<std::string> meaning_of_body(const CoreMessage& message) try {
  std::vector<std::string> items;
  core::Reader in(message.body);
  if (message.type == BodyType::kText && !in.empty() && in.flag()) items.emplace_back(in.bytes());
  if (message.type == BodyType::kMap && !in.empty()) {
    for (core::PropertyReader entries(in); entries.left() > 0;) {
      const core::Property entry = entries.next();
      items.insert(items.end(), {std::string(entry.name), meaning_of(entry.value)});
    }
  }
  while (message.type == BodyType::kStream && !in.empty()) {
    const core::ValueTag tag{in.i8()};
    if (tag != core::ValueTag::kString) items.push_back(meaning_of(core::TypedValue::read(tag, in)));
    if (tag == core::ValueTag::kString) items.push_back(in.flag() ? "s" + in.string_as_utf16() : "null");
  }
  items.emplace_back(in.rest());
  return items;
} catch (const core::Malformed&) {
  return {"malformed", message.body};
}

std::map<std::string, std::string> meaning_of_properties(const CoreMessage& message) {
  std::map<std::string, std::string> values;
  for (const auto& [name, encoded] : message.properties) {
    core::Reader in(encoded);
    values[name] = meaning_of(core::TypedValue::read(core::ValueTag{in.i8()}, in));
  }
  // These describe one transfer.
  for (const std::string_view name : {core::name::kCompressed, core::name::kLargeSize})
    values.erase(core::to_utf16(name));
  return values;
}

void check_round_trip(const CoreMessage& sent) {
  std::optional<Message> stored;
  try {
    stored = stored_from(sent);
  } catch (const Refused& refused) {
    BATON_ASSERT(refused.why() != Refused::Why::kMalformed, "{}", refused.what());
    return;
  }
  const CoreMessage got = delivered_from(*stored);
  BATON_ASSERT(got.type == sent.type && got.user_id == sent.user_id && got.durable == sent.durable &&
               got.timestamp_ms == sent.timestamp_ms && got.address == core::shown_address(sent.address));
  BATON_ASSERT(meaning_of_body(got) == meaning_of_body(sent), "{}", printable(got.body));
  BATON_ASSERT(meaning_of_properties(got) == meaning_of_properties(sent));
  stored->origin = {"q", DeadCause::kExpired};
  const Outgoing for_amqp = outgoing_payload(*stored, 1);
  try {
    parse_message(for_amqp.head + std::string(for_amqp.rest), {});
  } catch (const Refused& refused) {
    BATON_ASSERT(refused.why() == Refused::Why::kLimit, "{}", refused.what());
  }
}

// The input is a Core message, or else AMQP sections, which a Core client gets and sends on.
void run_core_codec(std::string_view input) {
  CoreMessage message;
  try {
    if (input.starts_with(std::string_view("\0\x53", 2))) {
      Message stored = parse_message(std::string(input), {});
      stored.address = "q";
      message = delivered_from(stored);
    } else {
      core::Reader in(input);
      message.body = in.bytes();
      message.read_headers(in);
    }
  } catch (const Error&) {
    return;
  }
  check_round_trip(message);
}

std::string codec_seed(BodyType type, const test::CoreFields& body) {
  CoreMessage message{
      .address = "q", .type = type, .user_id = "0123456789abcdef", .expires_at_ms = 5, .timestamp_ms = 7};
  for (const char* name :
       {"color", "__AMQ_CID", "JMSType", "_AMQ_GROUP_ID", "JMS_AMQP_MA_x", "JMS_AMQP_FT_y"})
    message.with_text(name, "réd");
  message.with_text("JMSReplyTo", "temp-topic://r").with_text("JMSCorrelationID", "ID:AMQP_BINARY:AB");
  message.with("_AMQ_ROUTING_TYPE", "\3\1")
      .with("JMS_AMQP_ORIGINAL_ENCODING", {5, 0, 2})
      .with("lone", {10, 0, 0, 0, 2, 0, '\xd8'});
  std::string seed;
  core::Writer out(seed);
  message.write_headers(out.sized([&] { body(out); }));
  return seed;
}

}  // namespace

Target core_codec_target() {
  using core::Writer;
  return {
      "core_codec",
      run_core_codec,
      {rich_payload(),
       codec_seed(BodyType::kText, [](Writer& out) { out.flag(true).simple_string("héllo 😀"); }),
       codec_seed(BodyType::kPlain, [](Writer& out) { out.flag(true).simple_string("x"); }),
       codec_seed(BodyType::kBytes, [](Writer& out) { out.raw("bytes"); }),
       codec_seed(BodyType::kObject, [](Writer& out) { out.bytes("object"); }),
       codec_seed(BodyType::kMap,
                  [](Writer& out) {
                    core::PropertyWriter entries(out);
                    entries.add_text("a", "b");
                    entries.add("n", core::ValueTag::kLong).i64(1);
                    entries.add("c", core::ValueTag::kCharacter).i16('c');
                  }),
       codec_seed(BodyType::kStream, [](Writer& out) {
         out.i8(10).flag(true).string("short").i8(10).flag(true).string("a longer 😀 one").i8(10).flag(false);
         out.i8(4).bytes("xy").i8(8).i32(1).i8(2).flag(true);
       })}};
}

}  // namespace baton::fuzz
