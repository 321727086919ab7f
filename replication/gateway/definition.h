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

// What a message's key is. Order holds within each key.
enum class OrderBy { kGroup, kProducer, kAddress };

// "group", "producer", "address"
std::string_view name_of(OrderBy order_by);
std::optional<OrderBy> order_by_named(std::string_view name);

// What an operator chooses for a sender.
struct SenderSettings {
  static constexpr std::size_t kMaxNameBytes = 64;
  static constexpr std::size_t kMaxAddresses = 256;
  static constexpr std::uint64_t kMaxThreads = 64;
  static constexpr std::uint64_t kMaxBatchSize = 10'000;

  std::string name;
  Address receiver;
  std::vector<std::string> addresses;  // Patterns.
  std::uint64_t dispatcher_threads = 5;
  OrderBy order_by = OrderBy::kGroup;
  bool pinning = true;  // receivers-sharing-ip-and-port
  std::uint64_t batch_size = 500;
  Duration linger = 5ms;   // How long a batch that is not full waits for more.
  Duration timeout = 10s;  // For a dial, and for a receiver's silence.
  Duration repin_after{};  // Without the pinned journal for this long, take any. 0: never.
  std::uint64_t max_backlog_bytes = kGiB;
  bool relay = true;  // Also copy what other sites have sent here.

  // Throws a UsageError that names the setting.
  void check() const;
  bool operator==(const SenderSettings&) const = default;
};

// The receiver that was reached. Its journal knows what has been applied.
struct Pin {
  JournalId journal_id;
  MemberId member_id;
  std::string member_name;
  // The latest entry of its log that we have heard of. Another copy of the journal lacks it. Empty if the
  // receiver knows no branches.
  std::optional<Position> position;
  bool has_copy = false;  // Another copy has answered at the same address while this one served.

  bool operator==(const Pin&) const = default;
};

// One for all dispatchers with pinning, and otherwise one for each.
using Pins = std::vector<std::optional<Pin>>;

// A sender as the journal keeps it.
struct SenderRecord {
  // Of the keys in Table::kState, each followed by the sender's name.
  static constexpr std::string_view kKeyPrefix = "gateway/sender/";

  SenderSettings settings;
  bool paused = false;
  Pins pins;
  // Those that may have messages in the backlog. The first is being sent, and the last takes new messages.
  std::vector<Branch> branches;

  // For each spell of serving, before the backlog takes a message.
  void begin_branch(const Branch& branch, bool backlog_is_empty);
  // Before begin_branch(). If a Baton that knows no branches has served last, this notes in which copy, so
  // that a later restore of its backlog is not mistaken for a clone's.
  void note_last_served(const History& history);
  [[nodiscard]] std::size_t pins_needed() const { return settings.pinning ? 1 : settings.dispatcher_threads; }
  [[nodiscard]] std::string key() const { return std::string(kKeyPrefix) + settings.name; }
  [[nodiscard]] std::string encode() const;
  // Throws an Error that says what is wrong.
  static SenderRecord decode(std::string_view bytes);
};

}  // namespace baton::gateway
