#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/sim/operator.h"
#include "tests/sim/receiver.h"
#include "tests/sim/sender.h"

namespace baton::sim {

// The applications and operators of one run. A run uses only some kinds, so that each gets runs in which the
// others do not crowd it out.
class Workload {
 public:
  explicit Workload(Simulation& simulation) : simulation_(simulation), world_(simulation.world) {}

  // One sender with duplicate IDs and one receiver, on one queue.
  void add_simple_queue(Group& group);
  // Competing receivers on a queue whose limit an operator changes.
  void add_busy_queue(Group& group);
  // Durable, shared and volatile subscriptions, with and without a selector.
  void add_topic(Group& group);
  // Requests and replies, all in transactions.
  void add_transactions(Group& group);
  // A queue whose messages an operator moves to another.
  void add_moves(Group& group);
  // A gateway from `west` to `east`, and often one back for the same addresses.
  void add_gateways(Group& west, Group& east);
  // A gateway with the default settings, and a sender of large messages.
  void add_large_messages_through_gateway(Group& west, Group& east);

  // The faults have stopped.
  void calm_down();
  // Stops the senders. Every stored message must then be consumed, and leave nothing behind.
  void drain();

 private:
  void add_site(Group& group);
  void add_gateway(Group& from, const Group& to);
  void add_sender(Group& group, std::vector<std::string> addresses, AddressKind kind, Sender::Style style);
  void add_receivers(Group& group, const Source& source, std::size_t count,
                     const std::string& replies_to = {});
  Source queue(const Group& group, const std::string& name);
  Source subscription(const Group& group, const std::string& topic, const std::string& name, bool only_even);
  Sender::Style any_style();
  void enter(Application::Phase phase);
  void run_until_nothing_is_left(const std::function<std::optional<std::string>()>& left);
  [[nodiscard]] std::optional<std::string> unfinished_work() const;
  [[nodiscard]] std::optional<std::string> leftover_rows() const;
  // Returns what is still there afterwards.
  [[nodiscard]] std::optional<std::string> delete_everything() const;

  Simulation& simulation_;
  World& world_;
  std::vector<Group*> groups_;
  std::vector<std::unique_ptr<Application>> applications_;
  std::list<Operator> operators_;
};

}  // namespace baton::sim
