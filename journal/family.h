#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace baton::journal {

// RocksDB's column families.
enum class Family : std::uint8_t { kState, kLog, kMessages };
inline constexpr std::array kFamilies{Family::kState, Family::kLog, Family::kMessages};

// The size of a queued message's key. RocksDB inserts keys of this size with a hint, which saves a search. No
// range deletion may start with such a key: RocksDB 7.8 would use the same hint in its skip list of range
// deletions, and corrupt both lists.
inline constexpr std::size_t kHintedKeyBytes = 18;

}  // namespace baton::journal
