#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/message/codec.h"

namespace baton::amqp {

inline constexpr std::string_view kAmqpHeader{"AMQP\0\1\0\0", 8};
inline constexpr std::string_view kSaslHeader{"AMQP\3\1\0\0", 8};

inline constexpr std::size_t kFrameHeaderBytes = 8;

// The places of fields in performatives.
namespace opening {
enum : std::size_t {
  kContainerId,
  kMaxFrameSize = 2,
  kChannelMax,
  kIdleTimeout,
  kDesiredCapabilities = 8,
  kProperties
};
}
namespace beginning {
enum : std::size_t { kRemoteChannel, kNextOutgoingId, kIncomingWindow, kHandleMax = 4 };
}
namespace attach {
enum : std::size_t {
  kName,
  kHandle,
  kReceives,
  kSenderSettleMode,
  kReceiverSettleMode,
  kSource,
  kTarget,
  kInitialDeliveryCount = 9,
  kMaxMessageSize,
  kDesiredCapabilities = 12,
  kProperties
};
}
namespace flow {
enum : std::size_t {
  kNextIncomingId,
  kIncomingWindow,
  kHandle = 4,
  kDeliveryCount,
  kLinkCredit,
  kDrain = 8,
  kEcho,
  kProperties
};
}
namespace transfer {
enum : std::size_t {
  kHandle,
  kDeliveryId,
  kTag,
  kFormat,
  kSettled,
  kMore,
  kReceiverSettleMode,
  kState,
  kResume,
  kAborted
};
}
namespace disposition {
enum : std::size_t { kReceives, kFirst, kLast, kSettled, kState };
}
namespace detach {
enum : std::size_t { kHandle, kClosed, kError };
}

enum class FrameType : std::uint8_t { kAmqp = 0, kSasl = 1 };

// A frame whose performative is well formed, with fields of the right types. It points into the input.
struct Frame {
  std::size_t size = 0;
  std::uint16_t channel = 0;
  Descriptor kind = Descriptor::kUnknown;  // Unknown for a heartbeat.
  std::array<Value, 14> fields;
  std::string_view payload;

  // For a field of 32 bits or fewer.
  [[nodiscard]] std::uint32_t number(std::size_t field, std::uint32_t if_null = 0) const {
    return static_cast<std::uint32_t>(fields.at(field).unsigned_number().value_or(if_null));
  }
  [[nodiscard]] bool flag(std::size_t field) const { return fields.at(field).is_true(); }
};

// The frame that `bytes` start with, unless it is incomplete. Throws a Condition if it is malformed.
std::optional<Frame> read_frame(std::string_view bytes, FrameType type, std::uint64_t max_size);

void put_frame(std::string& out, FrameType type, std::uint16_t channel, std::string_view body);

}  // namespace baton::amqp
