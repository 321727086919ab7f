#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/ids.h"
#include "base/time.h"
#include "journal/journal_state.h"
#include "replication/gateway/branch.h"

namespace baton::gateway {

// Chooses a message's ordering key. Messages with the same key arrive in order.
enum class OrderBy { kGroup, kProducer, kAddress };

// "group", "producer", "address"
std::string_view name_of(OrderBy order_by);
std::optional<OrderBy> order_by_named(std::string_view name);

// Each text is one HOST:PORT, or several with commas between them. A UsageError names a bad one, and the
// `field` that held it.
std::vector<Address> parse_receivers(std::string_view field, const std::vector<std::string>& texts);
// "a.example:7451,b.example:7451"
std::string receivers_text(const std::vector<Address>& receivers);

// What an operator chooses for a sender.
struct SenderSettings {
  static constexpr std::size_t kMaxNameBytes = 64;
  static constexpr std::size_t kMaxReceivers = 16;
  static constexpr std::size_t kMaxAddresses = 256;
  static constexpr std::uint64_t kMaxThreads = 64;
  static constexpr std::uint64_t kMaxBatchSize = 10'000;

  std::string name;
  std::vector<Address> receivers;      // Where the other site may answer. Several need feature level 2.
  std::vector<std::string> addresses;  // Patterns.
  std::uint64_t dispatcher_threads = 5;
  OrderBy order_by = OrderBy::kGroup;
  bool pinning = true;  // receivers-sharing-ip-and-port
  std::uint64_t batch_size = 500;
  Duration linger = 5ms;   // How long a batch that is not full waits for more.
  Duration timeout = 10s;  // For a dial, and for a receiver's silence.
  Duration repin_after{};  // If the pinned journal is away for this long, take any other. 0: never.
  std::uint64_t max_backlog_bytes = kGiB;
  bool relay = true;  // Also copy what other sites have sent here.

  // Throws a UsageError that names the setting.
  void check() const;
  bool operator==(const SenderSettings&) const = default;
};

// The receiver that a sender keeps to, because only its journal knows which batches were applied.
struct Pin {
  JournalId journal_id;
  MemberId member_id;
  std::string member_name;
  // The latest entry of the receiver's log that the sender has heard of. Another copy of that journal lacks
  // this entry. Empty if the receiver is the first release.
  std::optional<Position> position;
  // Another copy of the journal has answered at the same address while this one was serving.
  bool has_copy = false;

  bool operator==(const Pin&) const = default;
};

// With pinning, all dispatchers share one pin. Without, each has its own.
using Pins = std::vector<std::optional<Pin>>;

// A sender as the journal keeps it.
struct SenderRecord {
  // A sender's key in Table::kState is this prefix and its name.
  static constexpr std::string_view kKeyPrefix = "gateway/sender/";

  SenderSettings settings;
  bool paused = false;
  Pins pins;
  // The branches that may have messages in the backlog. The first is being sent, and the last takes new
  // messages.
  std::vector<Branch> branches;

  // Called each time that a member starts to serve, before the backlog takes a message.
  void begin_branch(const Branch& branch, bool backlog_is_empty);
  // Called before begin_branch(). If the first release served last, this records the fingerprint of the copy
  // in which it did, so that a later restore of this backlog is not mistaken for a clone.
  void note_last_served(const History& history);
  [[nodiscard]] std::size_t pins_needed() const { return settings.pinning ? 1 : settings.dispatcher_threads; }
  [[nodiscard]] std::string key() const { return std::string(kKeyPrefix) + settings.name; }
  [[nodiscard]] std::string encode() const;
  // Throws an Error that says what is wrong.
  static SenderRecord decode(std::string_view bytes);
};

}  // namespace baton::gateway
