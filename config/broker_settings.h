#pragma once

#include <cstdint>
#include <string>

#include "base/bytes.h"
#include "base/time.h"
#include "config/policy.h"

namespace baton::config {

// [queues]
struct QueueSettings {
  bool auto_create = true;              // An unknown address is created on first use.
  bool topic_by_default = false;        // As a topic, when the link asks for neither a queue nor a topic.
  bool wildcards_match_queues = false;  // A wildcard subscription also gets what is sent to queues.
  bool queue_sends_reach_topics =
      false;  // A send that asks for a queue goes to a topic of that name, if there is no queue.
  std::uint64_t duplicate_window = 20'000;  // Duplicate IDs remembered for each address. At least 1.
  std::uint64_t cache_size = 32 * kMiB;     // Bytes of messages kept in memory, over all queues.
  QueuePolicy
      policy;  // The default for each queue. The first two settings stand for its fields for addresses.

  bool operator==(const QueueSettings&) const = default;
};

// [limits]. None may be 0, except where it says so.
struct Limits {
  static constexpr std::uint64_t kLargestMessage = 128 * kMiB;  // That is not streamed.
  static constexpr std::uint64_t kLargestTransaction = 256 * kMiB;
  static constexpr std::uint64_t kSmallestFrame = 512;
  static constexpr std::uint64_t kLargestFrame = 16 * kMiB;

  std::uint64_t max_message_size = 64 * kMiB;       // Bytes. Above kLargestMessage, large ones are streamed.
  std::uint64_t max_frame_size = 128 * kKiB;        // Bytes, from kSmallestFrame to kLargestFrame.
  std::uint64_t max_transaction_size = 128 * kMiB;  // Bytes, for one connection, up to kLargestTransaction.
  // Bytes that all clients together can make the broker hold. Loading sets default_max_memory().
  std::uint64_t max_memory = 4 * kGiB;
  std::uint64_t max_connections = 10'000;
  std::uint64_t max_sessions = 2048;           // For each connection, up to 32,767.
  std::uint64_t max_links = 4096;              // For each connection.
  std::uint64_t max_unsettled = 100'000;       // Deliveries that one connection may hold unacknowledged.
  std::uint64_t max_queues = 20'000;           // Topics and subscriptions count too.
  std::uint64_t max_unread_output = 8 * kMiB;  // Bytes that may wait for one client. At least 1 MiB.
  // Producers are held back while the journal's disk has fewer bytes free. 0: never.
  std::uint64_t min_free_disk = 256 * kMiB;
  Duration handshake_timeout = 10s;  // From connecting to the AMQP open, or to the first Core session.
  Duration idle_timeout = 60s;       // A client that is silent for this long is closed. 0: never.

  bool operator==(const Limits&) const = default;
};

// [core]. A Core client's name that starts with a prefix stands for the queue or topic without it.
struct CoreSettings {
  std::string queue_prefix;
  std::string topic_prefix;

  bool operator==(const CoreSettings&) const = default;
};

struct BrokerSettings {
  QueueSettings queues;
  Limits limits;
  CoreSettings core;

  bool operator==(const BrokerSettings&) const = default;
};

}  // namespace baton::config
