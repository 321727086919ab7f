#pragma once

#include <string>

#include "member/member_counters.h"
#include "member/member_status.h"
#include "member/service_runner.h"
#include "member/upgrade_status.h"

namespace baton {

// A broker without a group, for as long as its journal is open: an entry is committed as soon as this
// broker's disk has synced it.
class Standalone {
 public:
  Standalone(Scheduler& loop, Log& log, Service& service, const std::string& name, MemberCounters& counters,
             ServiceRunner::Events events);

  // `stopped` runs once the writes under way are acknowledged, or after kDrainLimit.
  void stop(Task stopped);
  // See Member.
  void finish_upgrade();

  [[nodiscard]] MemberStatus status() const;
  // Its roster is this broker alone.
  [[nodiscard]] UpgradeStatus upgrade_status() const;

 private:
  static constexpr Duration kDrainLimit = 2s;

  Scheduler& loop_;
  Log& log_;
  Service& service_;
  std::string name_;
  FeatureLevel raised_to_ = FeatureLevel::k1;  // Also while the service has not appended the raise yet.
  LiveLog live_log_;
  ServiceRunner runner_;
  bool stopping_ = false;
  Handle deadline_;
};

}  // namespace baton
