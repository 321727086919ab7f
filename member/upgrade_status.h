#pragma once

#include <string>
#include <vector>

#include "member/roster.h"

namespace baton {

// The journal's feature level, and whether it can be raised to this program's highest.
struct UpgradeStatus {
  FeatureLevel level = FeatureLevel::k1;
  std::vector<RosterEntry> roster;  // Empty unless this member is live.

  [[nodiscard]] bool finished() const { return level >= kHighestFeatureLevel; }
  // The names of the members that are not known to read the highest level.
  [[nodiscard]] std::vector<std::string> blocked_by() const;
  // `baton upgrade finish` would raise the level now.
  [[nodiscard]] bool due() const { return !finished() && !roster.empty() && blocked_by().empty(); }
  // What the operator should do next, in sentences. Empty once the upgrade is finished.
  [[nodiscard]] std::string advice() const;
  // Throws an Error that says why, unless the upgrade is due or finished.
  void check_not_blocked() const;
};

}  // namespace baton
