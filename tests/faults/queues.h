#pragma once

#include <set>
#include <string>

// The queues of a fault run that need setting up.
namespace baton::faults {

// Those that the gateway copies.
inline const std::set<std::string> kCopiedQueues{"kept", "orders"};
// A divert copies the first to the second.
inline constexpr const char* kDivertedQueue = "news";
inline constexpr const char* kDivertTarget = "archive";
inline constexpr const char* kLastValueQueue = "prices";
inline constexpr const char* kLastValueProperty = "symbol";

}  // namespace baton::faults
