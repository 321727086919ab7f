#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/feature_level.h"
#include "journal/changes.h"

namespace baton {

// The row of Table::kState that holds the journal's feature level. A journal without it is at level 1.
struct HeaderRow {
  static constexpr std::string_view kKey = "qa";

  FeatureLevel level = FeatureLevel::k1;
  std::uint64_t next_id = 1;  // The first number that no queue, body or schedule has used.

  [[nodiscard]] std::string encode() const;
  static std::optional<HeaderRow> decode(std::string_view value);
  // The last header row that `changes` write, if any.
  static std::optional<HeaderRow> written_by(const Changes& changes);
};

}  // namespace baton
