#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "broker/message/refused.h"

namespace baton::amqp {

namespace condition {
inline constexpr const char* kDecodeError = "amqp:decode-error";
inline constexpr const char* kForced = "amqp:connection:forced";
inline constexpr const char* kFrameSizeTooSmall = "amqp:frame-size-too-small";
inline constexpr const char* kFramingError = "amqp:connection:framing-error";
inline constexpr const char* kHandleInUse = "amqp:session:handle-in-use";
inline constexpr const char* kIllegalState = "amqp:illegal-state";
inline constexpr const char* kInvalidField = "amqp:invalid-field";
inline constexpr const char* kLimitExceeded = "amqp:resource-limit-exceeded";
inline constexpr const char* kMessageTooLarge = "amqp:link:message-size-exceeded";
inline constexpr const char* kNoCredit = "amqp:link:transfer-limit-exceeded";
inline constexpr const char* kNotFound = "amqp:not-found";
inline constexpr const char* kNotImplemented = "amqp:not-implemented";
inline constexpr const char* kPreconditionFailed = "amqp:precondition-failed";
inline constexpr const char* kResourceDeleted = "amqp:resource-deleted";
inline constexpr const char* kResourceLocked = "amqp:resource-locked";
inline constexpr const char* kRolledBack = "amqp:transaction:rollback";
inline constexpr const char* kUnattachedHandle = "amqp:session:unattached-handle";
inline constexpr const char* kUnauthorized = "amqp:unauthorized-access";
inline constexpr const char* kUnknownTransaction = "amqp:transaction:unknown-id";
}  // namespace condition

// An AMQP error. If one is thrown while a frame is handled, it ends the connection.
class Condition : public Error {
 public:
  template <typename... Args>
  Condition(const char* name, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), name_(name) {}
  explicit Condition(const Refused& refused);

  // Gives the error's `info` one entry.
  [[nodiscard]] Condition with_info(std::string_view key, std::string_view encoded_value) &&;

  // It may quote the client, yet is valid UTF-8 and fits in the smallest frame.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] std::string encoded() const;

 private:
  const char* name_;
  std::string info_;
};

}  // namespace baton::amqp
