#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "base/feature_level.h"
#include "base/time.h"

namespace baton::gateway {

// A message of a sender's backlog.
struct OutgoingMessage {
  std::uint64_t sequence = 0;  // Rises through the backlog, and is the same after a failover.
  std::uint8_t lane = 0;
  WallTime taken_at;  // When the sending site stored it.
  std::size_t size = 0;
  std::function<std::string(FeatureLevel receiver_level)> encode;  // Runs on a dispatcher's thread.
  std::string trail;
};

}  // namespace baton::gateway
