#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/broker_settings.h"

namespace baton::queues {

// The numbers are stored.
enum class QueueKind : std::uint8_t {
  kQueue = 1,
  kSubscription = 2,  // Gets a copy of each message to its topic.
  kTopic = 3,         // Holds nothing itself.
  kBacklog = 4,       // A gateway's copy of the messages to some addresses. Clients cannot see it.
};

// "queue", "subscription", "topic", "backlog"
std::string_view name_of(QueueKind kind);

using config::PolicyChange;

// What a queue or subscription is given when it is made.
struct QueueOptions {
  PolicyChange policy;
  std::string selector;
  std::string ignored_sender;  // A subscription leaves out what this client sends.
  bool shared = true;          // A subscription may have several consumers.
  bool auto_created = false;   // A client has made it, and no operator has taken charge of it.

  bool operator==(const QueueOptions&) const = default;
};

// Since this member went live.
struct QueueCounters {
  std::uint64_t added = 0;
  std::uint64_t delivered = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t expired = 0;
  std::uint64_t dead_lettered = 0;
  std::uint64_t dropped = 0;  // By its policy: it was full, or they were replaced, or beyond its ring.
  std::uint64_t dead_letters_taken = 0;  // As the dead-letter queue of others.
  std::uint64_t held_too_long = 0;       // Times that max_hold_time has closed a connection.
};

// The figures of a queue or topic, cheap enough to gather for all of them. The texts are valid until the
// queues next change.
struct QueueFigures {
  std::uint64_t id = 0;
  std::string_view name;
  std::string_view address;
  QueueKind kind = QueueKind::kQueue;
  bool full = false;
  std::string_view when_full;
  std::uint64_t depth = 0;
  std::uint64_t bytes = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t scheduled = 0;
  std::uint64_t consumers = 0;
  Duration oldest_age{};
  bool paused = false;
  Duration longest_stuck{};         // Of its consumers.
  std::string_view stuck_consumer;  // The ID of that one.
  QueueCounters counters;
};

struct QueueStatus {
  std::string name;
  QueueKind kind = QueueKind::kQueue;
  std::string address;
  std::string selector;
  std::string ignored_sender;  // Of a subscription.
  bool temporary = false;
  bool paused = false;
  bool full = false;        // It is at its max_messages or max_bytes.
  std::uint64_t depth = 0;  // All its messages, those in flight and scheduled included.
  std::uint64_t bytes = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t scheduled = 0;
  std::uint64_t consumers = 0;
  Duration oldest_age{};  // Of the oldest message that is not scheduled. Zero if there is none.
  config::QueuePolicy policy;
  QueueCounters counters;
  std::uint64_t id = 0;
};

// How far ahead a consumer lets the broker send: the most credit that it has given. 0 if it counts otherwise.
struct Prefetch {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

// The messages that a consumer has taken out of its queue, and that no committed or prepared transaction has
// settled.
struct Holding {
  std::uint64_t messages = 0;
  std::optional<Duration> oldest;  // How long it has had the first of them.
  std::optional<Duration> stuck;   // See Holdings::stuck_since(). A stall of the broker's own does not count.
};

struct ConsumerStatus {
  std::string client;  // Who it is, in its protocol's words.
  std::string selector;
  bool browsing = false;
  std::uint64_t in_flight = 0;
  std::string id;
  Holding holding;
  Prefetch prefetch;
};

struct Statistics {
  std::uint64_t unrouted = 0;         // Messages that no queue or subscription took.
  std::uint64_t duplicates = 0;       // Messages dropped for their duplicate ID.
  std::uint64_t dropped_replies = 0;  // Messages accepted for a temporary address that was gone.
  std::uint64_t unreadable = 0;       // Stored messages that could not be decoded, and were set aside.
  std::uint64_t cached_bytes = 0;
  bool disk_full = false;  // The disk watermark holds producers back.
};

}  // namespace baton::queues
