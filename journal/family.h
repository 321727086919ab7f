#pragma once

#include <array>
#include <cstdint>

namespace baton::journal {

// RocksDB's column families.
enum class Family : std::uint8_t { kState, kLog, kMessages };
inline constexpr std::array kFamilies{Family::kState, Family::kLog, Family::kMessages};

}  // namespace baton::journal
