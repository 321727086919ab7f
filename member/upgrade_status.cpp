#include "member/upgrade_status.h"

#include <fmt/format.h>

#include "base/error.h"

namespace baton {
namespace {

std::string remedy_for(const std::vector<std::string>& members) {
  return fmt::format(
      "{} {} not known to read level {}. Upgrade and start {}, or run `baton member forget NAME` for a "
      "member "
      "that is gone for good",
      fmt::join(members, ", "), members.size() == 1 ? "is" : "are", number(kHighestFeatureLevel),
      members.size() == 1 ? "it" : "them");
}

}  // namespace

std::vector<std::string> UpgradeStatus::blocked_by() const {
  std::vector<std::string> names;
  for (const RosterEntry& entry : roster)
    if (!finished() && entry.highest_level < kHighestFeatureLevel) names.push_back(entry.name);
  return names;
}

std::string UpgradeStatus::advice() const {
  if (finished()) return "";
  const std::string start = fmt::format("The journal is at feature level {}", number(level));
  if (roster.empty()) return start + ". `baton upgrade status` says whether it can be raised.";
  if (!due()) return fmt::format("{}, and {}.", start, remedy_for(blocked_by()));
  return fmt::format(
      "{}, and every member can read level {}. Run `baton upgrade finish` once you no longer need to roll "
      "back.",
      start, number(kHighestFeatureLevel));
}

void UpgradeStatus::check_not_blocked() const {
  if (finished() || due()) return;
  if (roster.empty()) throw Error("this member is not live, or is still going live. Try again");
  throw Error("the feature level stays at {}, because {}", number(level), remedy_for(blocked_by()));
}

}  // namespace baton
