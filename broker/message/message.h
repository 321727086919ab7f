#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/lifetime.h"
#include "base/time.h"

namespace baton {

// What a client takes an address to be. The numbers are stored and sent.
enum class AddressKind : std::uint8_t { kAny = 0, kQueue = 1, kTopic = 2 };

// Why a message left its queue for another. The numbers are stored and sent.
enum class DeadCause : std::uint8_t {
  kRejected = 1,
  kMaxDeliveries = 2,
  kExpired = 3,
  kParked = 4,
  kUnreadable = 5,  // Never stored: such a message gets no Origin.
  kReplaced = 6,    // By a newer value in its last-value queue. It is dropped.
};

// "rejected", "max-deliveries", "expired", "parked"
std::string_view name_of(DeadCause cause);

struct Origin {
  std::string queue;
  DeadCause cause = DeadCause::kRejected;
};

// The body of a streamed message, which is in the journal in parts and never in memory as a whole.
struct Parts {
  std::uint64_t id = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t body_bytes = 0;  // The same without the heads of sections.
  bool in_sections = false;  // They hold the body's AMQP sections as those were sent, and not only its bytes.
  Handle hold;               // Keeps them in the journal until the message is stored.
};
using PartsPtr = std::shared_ptr<const Parts>;

// A payload in its protocol's encoding, and what the queues must know about it.
struct Message {
  static constexpr std::uint8_t kHighestPriority = 9;

  Buffer payload;
  std::string address;
  AddressKind kind = AddressKind::kAny;
  std::uint8_t priority = 4;
  WallTime sent_at{};  // When the broker took it.
  std::optional<WallTime> expires_at;
  std::optional<WallTime> due_at;  // It is not delivered earlier.
  std::string group;
  bool ends_group = false;
  std::string duplicate_id;
  std::uint64_t producer = 0;  // The same for all messages of one producer. Stored only in backlogs.
  std::string trail;           // Where gateways note the sites that it has been through.
  std::optional<Origin> origin;
  std::uint32_t failed_deliveries = 0;  // Before it was last stored.
  bool relocated = false;  // It has been diverted or moved to the queue that it is in. Never stored.
  bool imported = false;   // Another broker had accepted it, so its duplicate ID is only noted. Never stored.
  bool unreadable = false;  // It stands for a row that could not be decoded. Never stored.
  PartsPtr parts;           // Set if it is streamed. The payload then has all sections but those of the body.

  [[nodiscard]] std::uint64_t size() const { return payload.size() + (parts ? parts->bytes : 0); }
  [[nodiscard]] bool scheduled() const { return due_at && *due_at > sent_at; }
  // Of all that a sender can make long, and that is in memory.
  [[nodiscard]] std::uint64_t variable_bytes() const {
    return payload.size() + address.size() + group.size() + duplicate_id.size() + trail.size();
  }
};

using MessagePtr = std::shared_ptr<const Message>;

// Picks messages. A null one picks all.
using Filter = std::function<bool(const Message& message, std::uint32_t failed_deliveries)>;
// Makes the filter for a selector, or throws an Error. Only a protocol's adapter can look inside a payload.
using SelectorCompiler = std::function<Filter(const std::string& selector)>;

}  // namespace baton
