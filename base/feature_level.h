#pragma once

#include <cstdint>

namespace baton {

// Which formats a journal may hold. A program reads every level up to its own highest, and a member writes
// only what the journal's level allows. docs/journal.md lists what each level adds. The numbers are stored
// and sent, and a newer program's may be above kHighestFeatureLevel.
enum class FeatureLevel : std::uint32_t { k1 = 1, k2 = 2 };
inline constexpr FeatureLevel kHighestFeatureLevel = FeatureLevel::k2;

constexpr std::uint32_t number(FeatureLevel level) { return static_cast<std::uint32_t>(level); }

// For a number that a peer has sent. The first release sends none, which arrives as 0.
constexpr FeatureLevel feature_level_from(std::uint32_t sent) {
  return sent == 0 ? FeatureLevel::k1 : static_cast<FeatureLevel>(sent);
}

}  // namespace baton
