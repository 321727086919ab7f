#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace baton::gateway {

inline constexpr std::uint32_t kProtocolVersion = 1;
// On each link. A receiver ends a link that has more.
inline constexpr std::size_t kMaxBatchesInFlight = 8;

// A message's key picks one of these lanes for good, and dispatchers share the lanes out. A receiver marks
// its progress for each lane, so the number of dispatchers can change without its knowing.
inline constexpr std::size_t kLanes = 240;

// Part of the protocol: another function would repeat or drop the messages in doubt at an upgrade.
constexpr std::uint64_t hash_of(std::string_view key) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, and then a mix, since keys often differ in one digit.
  for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
}

constexpr std::uint8_t lane_of(std::string_view key) {
  return static_cast<std::uint8_t>((hash_of(key) >> 32) % kLanes);
}

// A message of a sender's backlog.
struct Parcel {
  std::uint64_t sequence = 0;  // Rises through the backlog, and is the same after a failover.
  std::uint8_t lane = 0;
  WallTime taken_at;
  std::size_t size = 0;
  std::function<std::string()> encode;  // Runs on a dispatcher's thread.
  std::string trail;
};

// What a receiver could not put where it belongs.
struct Parked {
  std::uint64_t count = 0;
  std::string last_cause;

  void add(const Parked& more) {
    count += more.count;
    if (more.count > 0) last_cause = more.last_cause;
  }
};

}  // namespace baton::gateway
