#pragma once

#include <functional>
#include <string>

#include "broker/member/member_status.h"
#include "broker/member/replica_counters.h"
#include "broker/member/service.h"
#include "replication/live_log.h"

namespace baton {

// A broker without a group, for as long as its journal is open: it serves on its own sync alone.
class Standalone {
 public:
  struct Events {
    Task on_change;
    std::function<void(const std::string& cause)> on_failed;  // It cannot serve. May destroy the Standalone.
  };

  Standalone(Scheduler& loop, Log& log, Service& service, const std::string& name, ReplicaCounters& counters,
             Events events);
  ~Standalone();

  // `stopped` runs once the writes under way are acknowledged, or after kDrainLimit.
  void stop(Task stopped);
  [[nodiscard]] MemberStatus status() const;

 private:
  static constexpr Duration kDrainLimit = 2s;

  void finish();

  Scheduler& loop_;
  Service& service_;
  LiveLog live_log_;
  bool service_started_ = false;
  bool serving_ = false;
  bool stopping_ = false;
  Task stopped_;
  Handle deadline_;
  Lifetime lifetime_;
};

}  // namespace baton
