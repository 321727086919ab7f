#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "quorum/quorum.h"
#include "tests/support/group.h"
#include "tests/support/workload.h"

// What the stories about a pair have in common.
namespace baton::test {

using testing::HasSubstr;

// Long enough for a member that wrongly wanted to go live to have done so.
inline constexpr Duration kWatchPeriod = 1s;

// What ZooKeeper holds for the group "orders", read past the proxies.
QuorumView quorum_view(const Group& group);

// By `baton journal age`.
std::uint64_t last_index(const Member& member);
// The fields of `baton journal age` that any change to the journal would alter.
std::string journal_summary(const Member& member);

// Whether the member stays out of the live role, and closed to clients, for kWatchPeriod.
testing::AssertionResult stays_waiting(Member& member);

// Waits for new acknowledgements, finishes the producer, and checks what the group's queue holds.
testing::AssertionResult serves_with_nothing_lost(const Group& group, Producer& producer);

// A pair that is in sync, and a producer that sends to whichever member serves.
class BusyPair : public Pair {
 public:
  explicit BusyPair(GroupOptions options = {});

  Producer producer;
};

testing::AssertionResult serves_with_nothing_lost(BusyPair& pair);

// Stalls a proxy just before the first piece that matches is passed on.
class Tripwire {
 public:
  Tripwire(Proxy& proxy, Way watched, std::function<bool(std::string_view)> matches,
           Way stalled = Way::kBoth);

  void wait() const;

 private:
  std::shared_ptr<std::atomic<bool>> tripped_ = std::make_shared<std::atomic<bool>>();
};

// Whether these bytes, to or from ZooKeeper, carry a record. On their way there they are a claim.
bool carries_record(std::string_view piece);

// Ends a stall, and drops what it held back.
void drop_and_heal(Proxy& proxy);

}  // namespace baton::test
