#pragma once

#include <optional>
#include <string>

#include "broker/gateway/gateway_status.h"
#include "tests/sim/group.h"

namespace baton::sim {

// Runs commands against one site at random moments, as a person or a deployment script would.
class Operator {
 public:
  // Each that is set is one of its jobs.
  struct Options {
    std::optional<gateway::SenderSettings> gateway;  // It creates, changes, pauses and repins it.
    std::string limited_queue;                       // It changes its limit, and pauses it.
    std::string move_from;                           // It moves the messages of this queue to `move_to`.
    std::string move_to;
    std::string purged_subscription;  // It creates, purges and deletes it. Nobody consumes from it.
  };

  Operator(Simulation& simulation, Group& group, Options options);

  // From now on it only undoes what would keep the site from draining.
  void calm_down() { calm_ = true; }

 private:
  void plan_turn();
  void tend_gateway(Broker& broker);
  void tend_limited_queue(queues::Queues& queues);
  void tend_purged_subscription(queues::Queues& queues);

  World& world_;
  Ledger& ledger_;
  Group& group_;
  const Options options_;
  bool calm_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::sim
