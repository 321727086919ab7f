#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "broker/queues/consumer.h"
#include "broker/queues/message_place.h"

// How an operator names messages, and what a browse shows of them.
namespace baton::queues {

enum class MessageState : std::uint8_t { kWaiting, kScheduled, kInFlight };

// Some of a queue's waiting messages. A purge with none of these fields takes the scheduled ones too.
struct Selection {
  std::string selector;
  std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
  std::optional<MessagePlace> only;  // It may be scheduled. Only a browse finds one that is in flight.
};

struct BrowseOptions {
  MessageState state = MessageState::kWaiting;
  std::uint64_t offset = 0;
  std::string holder;  // With kInFlight: the ID of a consumer, or of its connection.
};

struct Holder {
  std::string consumer;  // Its ID, which is that of its connection, a dot and a number.
  std::string client;
  Duration held_for{};
};

struct Browsed {
  MessagePtr message;
  std::uint32_t failed_deliveries = 0;
  MessagePlace place;
  MessageState state = MessageState::kWaiting;
  // Empty for a message in flight too, if it is in a prepared transaction or its consumer has left it in an
  // open one.
  std::optional<Holder> holder;
};

}  // namespace baton::queues
