#pragma once

#include <cstdint>
#include <string_view>

namespace baton {

inline constexpr std::uint8_t kStoredFormat = 1;

// The row of Table::kState that holds the format, and the next unused ID.
inline constexpr std::string_view kHeaderKey = "qa";

}  // namespace baton
