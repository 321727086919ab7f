#pragma once

#include <string>

#include "member/member_counters.h"
#include "member/member_status.h"
#include "member/service_runner.h"

namespace baton {

// A broker without a group, for as long as its journal is open: it serves on its own sync alone.
class Standalone {
 public:
  Standalone(Scheduler& loop, Log& log, Service& service, const std::string& name, MemberCounters& counters,
             ServiceRunner::Events events);

  // `stopped` runs once the writes under way are acknowledged, or after kDrainLimit.
  void stop(Task stopped);
  [[nodiscard]] MemberStatus status() const;

 private:
  static constexpr Duration kDrainLimit = 2s;

  Scheduler& loop_;
  LiveLog live_log_;
  ServiceRunner runner_;
  bool stopping_ = false;
  Handle deadline_;
};

}  // namespace baton
