#pragma once

#include <optional>

#include "quorum/advance.h"

namespace baton {

// What a site's record is to say once the site does not serve. See Record. Where a field is empty or lower
// than the record's, the record keeps its own.
struct StepDown {
  SiteRole role = SiteRole::kStandby;
  Epoch refused;
  std::optional<Demotion> demotion;
  Epoch met_epoch;
  bool starts_afresh = false;  // The record keeps none of them: the site has given up its own history.
};

// A claim that gives the record a version which nobody holds, so that no member of the site is eligible, not
// even one that is down now. Once it has won, no claim that was made before can win.
Claim step_down_claim(const Claimant& claimant, const QuorumView& view, const StepDown& step_down);

}  // namespace baton
