#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/admin/problem.h"
#include "broker/gateway/gateway_status.h"
#include "broker/queues/prepared_status.h"
#include "broker/session/statistics.h"

namespace baton::admin {

// What only the live member knows, apart from single queues.
struct ServiceFacts {
  session::Statistics clients;
  bool disk_full = false;
  std::vector<gateway::GatewayStatus> gateways;
  std::vector<queues::PreparedStatus> transactions;
  Instant now{};
  WallTime wall_time{};
};

// Finds the problems in those facts, and remembers enough to tell a lasting trouble from a passing one.
class ServiceProblems {
 public:
  static constexpr Duration kPassing = 5s;
  static constexpr Duration kGatewayWithoutProgress = 30s;
  static constexpr Duration kParkingRemembered = 15min;
  static constexpr Duration kUndecided = 10min;

  // To be called about once a second.
  Problems find(const ServiceFacts& facts);

 private:
  struct GatewayPast {
    Instant connected_at{};  // When it last was.
    std::uint64_t sent = 0;
    Instant progress_at{};
    std::uint64_t parked = 0;
    std::optional<Instant> parked_at;
  };

  static void add_gateway_problems(Problems& problems, const gateway::GatewayStatus& gateway,
                                   GatewayPast& past, Instant now);

  std::optional<Instant> short_of_memory_since_;
  std::map<std::string, GatewayPast> gateways_;
};

}  // namespace baton::admin
