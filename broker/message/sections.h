#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "broker/message/codec.h"
#include "broker/selector/selector.h"

namespace baton::amqp {

// The places of fields in the header and the properties.
namespace header {
enum : std::size_t { kDurable, kPriority, kTimeToLive, kFirstAcquirer, kDeliveryCount, kFields };
}
namespace property {
enum : std::size_t {
  kMessageId,
  kUserId,
  kTo,
  kSubject,
  kReplyTo,
  kCorrelationId,
  kContentType,
  kContentEncoding,
  kExpiryTime,
  kCreationTime,
  kGroupId,
  kGroupSequence,
  kReplyToGroupId,
  kFields,
};
}

// A message's sections up to the first of its body. Those that it lacks are null.
struct Sections {
  explicit Sections(std::string_view payload);

  Value header;
  Value delivery_annotations;
  Value annotations;
  Value properties;
  Value application_properties;
  Value body;
  std::string_view rest;  // What follows `body`.
};

// The annotations that a dead or expired message gets when it is delivered.
inline constexpr std::string_view kOriginAddress = "x-opt-ORIG-ADDRESS";
inline constexpr std::string_view kOriginQueue = "x-opt-ORIG-QUEUE";
inline constexpr std::string_view kOriginCause = "x-opt-baton-cause";

// A message that came over Core has a list under this name in its delivery annotations, with what its other
// sections cannot hold exactly. AMQP consumers get no delivery annotations.
inline constexpr std::string_view kCoreRemainder = "x-baton-core";
namespace remainder {
enum : std::size_t {
  kType,
  kRouting,
  kUserId,
  kConnectionId,
  kProperties,  // In Core's encoding: those that are not simply application properties.
  kBody,        // In Core's encoding, if the body section has lost something.
  kFields,
};
}

Selector::Value selector_value(const Value& value);
// A message ID or correlation ID of any type, as text.
std::string id_text(const Value& id);
// The same for JMS, which has only text for an ID. Other types are marked, as is a string that looks marked.
std::string jms_id_text(const Value& id);

}  // namespace baton::amqp
