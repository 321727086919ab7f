#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace baton::gateway {

inline constexpr std::uint32_t kProtocolVersion = 1;
// The most unacknowledged batches on one link. A receiver closes a link that has more.
inline constexpr std::size_t kMaxBatchesInFlight = 8;

// A message's ordering key always hashes to the same lane, and each lane belongs to one dispatcher. The
// receiver records its progress for each lane, so the sender can change its number of dispatchers without
// telling it.
inline constexpr std::size_t kLanes = 240;

// This function is part of the protocol. If an upgrade changed it, unacknowledged messages would move to
// other lanes, and be repeated or dropped.
constexpr std::uint64_t hash_of(std::string_view key) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, and then a mix, since keys often differ in one digit.
  for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
}

constexpr std::uint8_t lane_of(std::string_view key) {
  return static_cast<std::uint8_t>((hash_of(key) >> 32) % kLanes);
}

// The messages that a receiver could not publish, and put in the parking queue instead.
struct Parked {
  std::uint64_t count = 0;
  std::string last_cause;

  void add(const Parked& more) {
    count += more.count;
    if (more.count > 0) last_cause = more.last_cause;
  }
};

// The messages that came to a receiver for a topic, and that no subscription took.
struct Unrouted {
  std::uint64_t count = 0;
  std::string last_address;

  void add(const Unrouted& more) {
    count += more.count;
    if (more.count > 0) last_address = more.last_address;
  }
};

// The messages that a receiver acknowledged, although no queue of their address got them.
struct Undelivered {
  Parked parked;
  Unrouted unrouted;

  void add(const Undelivered& more) {
    parked.add(more.parked);
    unrouted.add(more.unrouted);
  }
};

}  // namespace baton::gateway
