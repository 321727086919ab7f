#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "broker/message/refused.h"

// Artemis's Core protocol, in the dialect of its wire versions 131 and 132.
namespace baton::core {

inline constexpr std::int32_t kOldestVersion = 131;
// Newer clients speak this version once the broker has named it.
inline constexpr std::int32_t kNewestVersion = 132;

// Channels from kFirstSessionChannel on are sessions.
inline constexpr std::int64_t kPingChannel = 0;
inline constexpr std::int64_t kControlChannel = 1;
inline constexpr std::int64_t kFirstSessionChannel = 10;

enum class Packet : std::int8_t {
  kDisconnect = -19,
  kCreateSessionWithId = -18,
  kTopology = -17,
  kAddressInfo = -15,
  kQueueInfo = -14,
  kCreateSharedQueue = -13,
  kCreateQueue = -12,
  kCreateAddress = -11,
  kMayFailOverReply = -5,
  kMayFailOver = -4,
  kPing = 10,
  kConsumerEnded = 12,
  kException = 20,
  kOk = 21,
  kConfirmed = 22,
  kCreateSession = 30,
  kSessionCreated = 31,
  kReattach = 32,
  kReattachReply = 33,
  kDeleteQueue = 35,
  kXaLost = 39,
  kCreateConsumer = 40,
  kAcknowledge = 41,
  kExpired = 42,
  kCommit = 43,
  kRollBack = 44,
  kQueryQueue = 45,
  kQueryAddress = 49,
  kXaStart = 51,
  kXaEnd = 52,
  kXaCommit = 53,
  kXaPrepare = 54,
  kXaResult = 55,
  kXaRollBack = 56,
  kXaJoin = 57,
  kXaSuspend = 58,
  kXaResume = 59,
  kXaForget = 60,
  kXaRecover = 61,
  kXaRecovered = 62,
  kXaSetTimeout = 63,
  kXaTimeoutSet = 64,
  kXaGetTimeout = 65,
  kXaTimeout = 66,
  kStart = 67,
  kStop = 68,
  kClose = 69,
  kConsumerCredit = 70,
  kSend = 71,
  kSendLarge = 72,
  kSendChunk = 73,
  kCloseConsumer = 74,
  kDeliver = 75,
  kDeliverLarge = 76,
  kDeliverChunk = 77,
  kForceDelivery = 78,
  kAskForCredit = 79,
  kProducerCredit = 80,
  kAcknowledgeOne = 81,
  kMetadata = 105,
  kUniqueMetadata = 106,
  kSubscribeTopology = 113,
};

// The code of an exception decides which class the application sees.
enum class Code : std::int32_t {
  kUnsupported = 1,
  kNoQueue = 100,
  kQueueExists = 101,
  kClosed = 102,
  kBadFilter = 103,
  kIllegalState = 104,
  kSecurity = 105,
  kBadVersion = 108,
  kRolledBack = 111,
  kTryAgain = 112,
  kDuplicateId = 113,
  kClientIdInUse = 114,
  kOtherSubscription = 118,
  kFull = 210,
  kTooManyConsumers = 214,
  kOther = 999,
};

// A refusal as the client is told it.
class Exception : public Error {
 public:
  template <typename... Args>
  Exception(Code code, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), code_(code) {}
  explicit Exception(const Refused& refused);

  [[nodiscard]] Code code() const { return code_; }

 private:
  Code code_;
};

// Bytes that are not what the protocol has at that place.
class Malformed : public Error {
 public:
  using Error::Error;
};

// How a packet wants to be answered.
struct Request {
  bool wants_reply = true;
  std::optional<std::int64_t> correlation;
};

enum class Handled {
  kNow,
  kLater,  // The input is held, and the same packet comes again afterwards.
};

}  // namespace baton::core
