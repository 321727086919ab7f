#include "member/failback.h"

#include <algorithm>

namespace baton {
namespace {

constexpr Duration kFirstFailbackDelay = 1s;
constexpr Duration kSecondFailbackDelay = 5s;
constexpr Duration kLongestFailbackDelay = 5min;
constexpr Duration kFailbackMemory = 30min;

}  // namespace

std::optional<Duration> failback_delay(const History& history, const MemberId& self, WallTime now) {
  for (auto past = history.rbegin(); past != history.rend() && past->member_id == self; ++past) {
    if (past->cause == Cause::kSwitchover) return std::nullopt;
  }
  Duration delay = kFirstFailbackDelay;
  for (const Activation& past : history) {
    const bool attempt = past.cause == Cause::kFailback || past.cause == Cause::kHandoverFailed;
    if (attempt && now - past.time < kFailbackMemory) {
      delay = std::clamp(2 * delay, kSecondFailbackDelay, kLongestFailbackDelay);
    }
  }
  return delay;
}

}  // namespace baton
