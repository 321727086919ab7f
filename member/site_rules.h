#pragma once

#include <optional>
#include <string>
#include <vector>

#include "member/next_step.h"

// What an operator's site commands may do, given a Survey. Each throws an Error that names the right command
// if it must refuse.
namespace baton {

struct PromotionPlan {
  std::optional<Address> by;  // A member of this site whose journal is further. The rest is then not set.
  Epoch epoch;
  // One member of each site that does not serve either. Each must first store its refusal, so that no
  // promotion which has begun there can win.
  std::vector<Address> must_refuse;
  Epoch undone;  // The epoch whose demotion they must refuse too, if this site stepped down last.
  bool loses_nothing = false;
  std::string risk;  // For the operator, beyond the lag. Each sentence starts with a space.
};

PromotionPlan plan_promotion(const JournalState& state, const Situation& situation);
// Returns what the record has yet to say, if anything.
std::optional<StepDown> plan_follow(const JournalState& state, const Situation& situation);
// Returns the live member, of either site, that is to step down.
Address plan_site_switchover(const Situation& situation);

}  // namespace baton
