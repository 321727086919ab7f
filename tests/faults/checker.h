#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/faults/history.h"

namespace baton::faults {

enum class Rule {
  kNothingLost,
  kNothingInvented,
  kNothingBackAfterCommit,
  kTransactionsWhole,
  kOrderKept,
  kOneCopy,
  kSitesAgree,
  kDivertsAgree,
  kLastValueOnly,
  kRecoversAlone,
  kEnoughCopies,
  kOneSiteServes,
  kStandbyCatchesUp,
};

// "nothing lost", ...
std::string_view name_of(Rule rule);

struct Violation {
  Rule rule;
  std::string detail;
};

std::vector<Violation> check(const History& history);

}  // namespace baton::faults
