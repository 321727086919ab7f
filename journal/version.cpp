#include "journal/version.h"

#include <algorithm>
#include <array>

namespace baton {
namespace {

// In the order of Cause.
constexpr std::array<std::string_view, 18> kCauseNames{
    "unknown",    "standalone",   "first-start", "start",          "failover",        "backup-lost",
    "switchover", "failback",     "shutdown",    "zookeeper-lost", "handover-failed", "resumed",
    "forced",     "cannot-serve", "site-named",  "promoted",       "site-switchover", "stepped-down"};

}  // namespace

std::string_view name_of(Cause cause) {
  const auto index = static_cast<std::size_t>(cause);
  return kCauseNames.at(index < kCauseNames.size() ? index : 0);
}

Cause cause_named(std::string_view name) {
  const auto* found = std::find(kCauseNames.begin(), kCauseNames.end(), name);
  return found == kCauseNames.end() ? Cause::kUnknown : static_cast<Cause>(found - kCauseNames.begin());
}

}  // namespace baton
