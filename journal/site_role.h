#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "journal/journal_state.h"

namespace baton {

// What a site does with its copies of the journal. Its record says so. The numbers are sent.
enum class SiteRole : std::uint8_t {
  kServing = 1,
  kStandby = 2,
  // It served until it met a higher epoch. Its journal may hold what the other site lacks, so it follows that
  // site only once an operator says so.
  kDeposed = 3,
};

constexpr std::string_view name_of(SiteRole role) {
  if (role == SiteRole::kServing) return "serving";
  return role == SiteRole::kStandby ? "standby" : "deposed";
}

// A site has stepped down so that the site `to` may serve, from a journal that ends exactly at `last`.
struct Demotion {
  std::string to;
  Epoch epoch;  // That ends at `last`.
  Position last;

  bool operator==(const Demotion&) const = default;
};

}  // namespace baton
