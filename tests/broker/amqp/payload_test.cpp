#include "broker/message/payload.h"

#include <gtest/gtest.h>

#include "broker/message/sections.h"
#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

constexpr WallTime kParsedAt{1'000'000ms};

std::string map_section(Descriptor kind, const std::string& key, const std::string& value) {
  return encode::described(kind, encode::map(encode::symbol(key) + value, 2));
}

std::string timestamp(std::uint64_t millis) {
  std::string bytes{'\x83'};
  put_fixed(bytes, millis);
  return bytes;
}

TEST(AmqpPayload, RoutingFieldsAreReadFromAnyEncoding) {
  const std::string header = composite(Descriptor::kHeader, {"", encode::ubyte(200), encode::uint(50)});
  const std::string properties = composite(
      Descriptor::kProperties,
      {"", "", encode::string("to"), "", "", "", "", "", "", "", encode::string("g"), encode::uint(~0U)});
  const std::string delay = map_section(Descriptor::kMessageAnnotations, "x-opt-delivery-delay", "\x54\x07");
  const auto message = parse_message(header + delay + properties + text_body("a"), kParsedAt);
  EXPECT_EQ(message.priority, 9);
  EXPECT_EQ(message.expires_at, kParsedAt + 50ms);
  EXPECT_EQ(message.due_at, kParsedAt + 7ms);
  EXPECT_EQ(message.address, "to");
  EXPECT_EQ(message.group, "g");
  EXPECT_TRUE(message.ends_group);

  const auto due = [](const std::string& time) {
    return parse_message(map_section(Descriptor::kMessageAnnotations, "x-opt-delivery-time", time), kParsedAt)
        .due_at;
  };
  EXPECT_EQ(due(timestamp(5)), from_millis(5));
  EXPECT_EQ(due("\x72\x40\xa0\0\0"s), from_millis(5));
  EXPECT_EQ(due("\x55\xff"), std::nullopt);
  EXPECT_LT(due(timestamp(~0ULL >> 1)), kParsedAt + 9000 * 9000h);
}

TEST(AmqpPayload, EveryCutOfAMessageIsRefusedOrEndsBetweenSections) {
  const std::string header = composite(Descriptor::kHeader, {boolean(true)});
  const std::string whole = header + text_body("hello");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    const auto refusal = refusal_of([&] { parse_message(whole.substr(0, size), kParsedAt); });
    EXPECT_EQ(refusal.has_value(), size != header.size()) << size;
  }
}

TEST(AmqpPayload, ADeadLetterKeepsAllButItsExpiry) {
  const std::string body = text_body("a");
  const std::string sent =
      composite(Descriptor::kHeader, {boolean(true), "", encode::uint(50)}) +
      map_section(Descriptor::kDeliveryAnnotations, "for this hop", boolean(true)) +
      map_section(Descriptor::kMessageAnnotations, "x-opt-mine", encode::string("kept")) +
      composite(Descriptor::kProperties, {encode::string("id"), "", "", "", "", "", "", "", timestamp(9)}) +
      body;
  const Message message{.payload = sent, .address = "t::s", .origin = Origin{"s", DeadCause::kExpired}};
  const Outgoing outgoing = outgoing_payload(message, 0);
  EXPECT_EQ(outgoing.rest, body);

  const std::string received = outgoing.head + body;
  EXPECT_FALSE(parse_message(received, kParsedAt).expires_at);
  EXPECT_EQ(summarize(received).message_id, "id");
  const amqp::Sections sections(received);
  EXPECT_TRUE(amqp::Items(sections.header).next().is_true());
  EXPECT_TRUE(sections.delivery_annotations.null());
  EXPECT_EQ(lookup(sections.annotations, "x-opt-mine").text(), "kept");
  EXPECT_EQ(lookup(sections.annotations, "x-opt-ORIG-ADDRESS").text(), "t");
  EXPECT_EQ(lookup(sections.annotations, "x-opt-baton-cause").text(), "expired");
}

TEST(AmqpPayload, SelectorsSeeHeadersAndPropertiesByTheirJmsNames) {
  const auto message = parse_message(
      composite(Descriptor::kHeader, {boolean(true)}) +
          composite(Descriptor::kProperties, {encode::string("ID:1"), "", "", encode::string("order"), "",
                                              "\x53\x07", "", "", "", timestamp(3)}) +
          map_section(Descriptor::kApplicationProperties, "weight", "\x51\xfe"),
      kParsedAt);
  for (const char* selector : {"JMSMessageID = 'ID:1'", "JMSCorrelationID = 'ID:AMQP_ULONG:7'",
                               "JMSType = 'order'", "JMSDeliveryMode = 'PERSISTENT'", "JMSPriority = 4",
                               "JMSTimestamp = 3", "JMSXDeliveryCount = 3", "weight = -2", "color IS NULL"}) {
    EXPECT_TRUE(compile_selector(selector)(message, 2)) << selector;
    EXPECT_FALSE(compile_selector("NOT ("s + selector + ")")(message, 2)) << selector;
  }
}

bool selects(const std::string& selector, const Message& message) {
  return compile_selector(selector)(message, 0);
}

TEST(AmqpPayload, APropertyOfATypeWithoutLiteralsIsNotNullAndEqualsOnlyItself) {
  for (const std::string& value : {'\x98' + std::string(16, '7'), "\x73\0\0\0"s + '7', encode::binary("7"),
                                   '\x84' + std::string(8, '7')}) {
    const auto message =
        parse_message(map_section(Descriptor::kApplicationProperties, "p", value), kParsedAt);
    EXPECT_TRUE(selects("p IS NOT NULL AND p = p AND NOT (p = '7') AND NOT (p LIKE '%')", message));
  }
}

TEST(AmqpPayload, IdsMatchAsJmsShowsThemAndAsTheyWereSent) {
  const auto with_ids = [](const std::string& id) {
    return parse_message(composite(Descriptor::kProperties, {id, "", "", "", "", id}), kParsedAt);
  };
  const auto plain = with_ids(encode::string("order-1"));
  for (const char* selector :
       {"JMSMessageID = 'ID:AMQP_NO_PREFIX:order-1'", "JMSMessageID IN ('order-1')",
        "AMQUserID = 'ID:order-1'", "JMSMessageID LIKE 'ID:AMQP%'", "JMSMessageID <> 'other'",
        "JMSMessageID = JMSCorrelationID", "JMSCorrelationID NOT LIKE 'ID:%'"}) {
    EXPECT_TRUE(selects(selector, plain)) << selector;
  }
  EXPECT_FALSE(selects("JMSMessageID <> 'order-1'", plain));
  const auto marked = with_ids(encode::string("ID:AMQP_ULONG:7"));
  EXPECT_TRUE(selects(
      "JMSCorrelationID = 'ID:AMQP_STRING:ID:AMQP_ULONG:7' AND JMSMessageID = JMSCorrelationID", marked));
}

TEST(AmqpPayload, SelectorsSeeTheAnnotationsThatADeadLetterIsDeliveredWith) {
  Message message = parse_message(
      map_section(Descriptor::kMessageAnnotations, "x-opt-ORIG-QUEUE", encode::string("earlier")), kParsedAt);
  message.address = "a::q";
  message.origin = {"q", DeadCause::kRejected};
  EXPECT_TRUE(selects(
      R"("m.x-opt-ORIG-QUEUE" = 'q' AND "m.x-opt-ORIG-ADDRESS" = 'a' AND "m.x-opt-baton-cause" = 'rejected')",
      message));
}

}  // namespace
}  // namespace baton::test
