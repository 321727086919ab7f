#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "broker/core/codec.h"
#include "broker/message/message.h"

namespace baton::core {

// Applications of Artemis's own API may use other numbers too.
enum class BodyType : std::int8_t { kPlain = 0, kObject = 2, kText, kBytes, kMap, kStream };

// Which AMQP body a message had before it became a Core message.
enum class AmqpBody : std::int16_t {
  kUnknown,
  kNone,
  kData,
  kSequence,
  kNull,
  kString,
  kBinary,
  kMap,
  kList
};

// A message in one packet starts with its body's size plus this.
inline constexpr std::int32_t kBodyOffset = 13;

// Core's "routing type".
constexpr std::int8_t routing_of(AddressKind kind) { return kind == AddressKind::kTopic ? 0 : 1; }
constexpr AddressKind kind_of_routing(std::int64_t routing) {
  if (routing == routing_of(AddressKind::kQueue)) return AddressKind::kQueue;
  return routing == routing_of(AddressKind::kTopic) ? AddressKind::kTopic : AddressKind::kAny;
}

// What follows a message's body, up to its properties. It points into the packet.
struct Headers {
  std::int64_t id = 0;       // What acknowledgements quote. Producers leave it 0.
  std::string_view address;  // UTF-16. Empty for the session's default.
  std::string_view user_id;  // The 16 bytes of the JMS message ID, or empty.
  BodyType type = BodyType::kPlain;
  bool durable = false;
  std::int64_t expires_at_ms = 0;
  std::int64_t timestamp_ms = 0;
  std::int8_t priority = 0;

  static Headers read(Reader& in);
  void write(Writer& out) const;
};

// The properties that mean something to a broker.
namespace name {
inline constexpr std::string_view kRouting = "_AMQ_ROUTING_TYPE";
inline constexpr std::string_view kConnectionId = "__AMQ_CID";
inline constexpr std::string_view kCorrelationId = "JMSCorrelationID";
inline constexpr std::string_view kReplyTo = "JMSReplyTo";
inline constexpr std::string_view kSubject = "JMSType";
inline constexpr std::string_view kGroup = "_AMQ_GROUP_ID";
inline constexpr std::string_view kGroupSequence = "_AMQ_GROUP_SEQUENCE";
inline constexpr std::string_view kDueAt = "_AMQ_SCHED_DELIVERY";
inline constexpr std::string_view kUser = "_AMQ_VALIDATED_USER";
inline constexpr std::string_view kLargeSize = "_AMQ_LARGE_SIZE";
inline constexpr std::string_view kCompressed = "_AMQ_LARGE_COMPRESSED";
inline constexpr std::string_view kOriginAddress = "_AMQ_ORIG_ADDRESS";
inline constexpr std::string_view kOriginQueue = "_AMQ_ORIG_QUEUE";
// These hold the parts of an AMQP message for which Core has no place.
inline constexpr std::string_view kAmqpId = "NATIVE_MESSAGE_ID";
inline constexpr std::string_view kAmqpBody = "JMS_AMQP_ORIGINAL_ENCODING";
inline constexpr std::string_view kHasHeader = "JMS_AMQP_HEADER";
inline constexpr std::string_view kHasDurable = "JMS_AMQP_HEADERDURABLE";
inline constexpr std::string_view kHasPriority = "JMS_AMQP_HEADERPRIORITY";
inline constexpr std::string_view kFirstAcquirer = "JMS_AMQP_FirstAcquirer";
inline constexpr std::string_view kContentType = "JMS_AMQP_ContentType";
inline constexpr std::string_view kContentEncoding = "JMS_AMQP_ContentEncoding";
inline constexpr std::string_view kReplyToGroup = "JMS_AMQP_ReplyToGroupID";
// Prefixes. An "encoded" value is the bytes of its AMQP encoding.
inline constexpr std::string_view kAnnotation = "JMS_AMQP_MA_";
inline constexpr std::string_view kEncodedAnnotation = "JMS_AMQP_ENCODED_MA_";
inline constexpr std::string_view kFooter = "JMS_AMQP_FT_";
inline constexpr std::string_view kEncodedFooter = "JMS_AMQP_ENCODED_FT_";
}  // namespace name

// What JMSReplyTo starts with, in the order of the numbers in AMQP's x-opt-jms-reply-to.
inline constexpr std::array<std::string_view, 4> kReplySchemes{"queue://", "topic://", "temp-queue://",
                                                               "temp-topic://"};
inline constexpr std::string_view kJavaContentType = "application/x-java-serialized-object";

}  // namespace baton::core
