#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace baton {

// Which formats a journal may hold. A program reads every level up to its own highest, and a member writes
// only what the journal's level allows. docs/journal.md lists what each level adds. The numbers are stored
// and sent, and a newer program's may be above kHighestFeatureLevel.
enum class FeatureLevel : std::uint32_t { k1 = 1, k2 = 2 };
inline constexpr FeatureLevel kHighestFeatureLevel = FeatureLevel::k2;

constexpr std::uint32_t number(FeatureLevel level) { return static_cast<std::uint32_t>(level); }

// The row of Table::kState that holds the journal's feature level. A journal without it is at level 1.
struct HeaderRow {
  static constexpr std::string_view kKey = "qa";

  FeatureLevel level = FeatureLevel::k1;
  std::uint64_t next_id = 1;  // The first number that no queue, body or schedule has used.

  [[nodiscard]] std::string encode() const {
    std::string value;
    put_varint(value, number(level));
    put_varint(value, next_id);
    return value;
  }

  static std::optional<HeaderRow> decode(std::string_view value) {
    ByteReader in(value);
    const HeaderRow header{static_cast<FeatureLevel>(in.varint()), in.varint()};
    return in.ok() && header.level >= FeatureLevel::k1 ? std::optional(header) : std::nullopt;
  }
};

}  // namespace baton
