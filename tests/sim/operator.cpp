#include "tests/sim/operator.h"

#include <utility>

#include "broker/queues/administration.h"

namespace baton::sim {
namespace {

void ignore_answer() {}
void ignore_count(std::uint64_t /*messages*/) {}

}  // namespace

Operator::Operator(Simulation& simulation, Group& group, Options options)
    : world_(simulation.world), ledger_(simulation.ledger), group_(group), options_(std::move(options)) {
  plan_turn();
}

void Operator::plan_turn() {
  world_.at(world_.within(1s), lifetime_.guard([this] {
    plan_turn();
    Broker* broker = group_.reachable_broker();
    if (broker == nullptr) return;
    queues::Queues& queues = broker->queues();
    try {
      if (options_.gateway) tend_gateway(*broker);
      if (queues.find(options_.limited_queue)) tend_limited_queue(queues);
      if (!options_.purged_subscription.empty()) tend_purged_subscription(queues);
      if (queues.find(options_.move_from) && queues.find(options_.move_to)) {
        const queues::Selection some{.selector = world_.chance(30) ? kEvenSelector : "",
                                     .limit = 1 + world_.below(100)};
        queues.administration().move(options_.move_from, options_.move_to, some, ignore_count);
      }
    } catch (const Error& error) {
      world_.trace("a command is refused: {:.100}", error.what());
    }
  }));
}

void Operator::tend_gateway(Broker& broker) {
  gateway::Gateways& gateways = broker.gateways();
  const std::string& name = options_.gateway->name;
  const auto status = gateways.find(name);
  if (!status) return gateways.create(*options_.gateway, false, ignore_answer);
  if (GatewayRoute& route = *ledger_.gateways.at(group_.site()); !route.exists)
    return broker.queues().when_committed([&route] { route.exists = true; });
  if (status->record.paused) return gateways.set_paused(name, false, ignore_answer);
  if (calm_ || world_.chance(75)) return;

  if (world_.chance(30)) return gateways.set_paused(name, true, ignore_answer);
  if (world_.chance(20)) return gateways.repin(name, ignore_answer);
  gateway::SenderSettings settings = status->record.settings;
  settings.dispatcher_threads = 1 + world_.below(3);
  settings.batch_size = 1 + world_.below(20);
  world_.trace("gateway {} gets {} dispatchers", name, settings.dispatcher_threads);
  gateways.change(settings, ignore_answer);
}

void Operator::tend_limited_queue(queues::Queues& queues) {
  const std::string& name = options_.limited_queue;
  queues::Administration& administration = queues.administration();
  if (queues.find(name)->paused) return administration.set_paused(name, false, ignore_answer);
  if (calm_ || world_.chance(70)) return;
  if (world_.chance(30)) return administration.set_paused(name, true, ignore_answer);
  administration.change_policy(name, {.max_messages = world_.one_of<std::uint64_t>({0, 1, 5, 50})},
                               ignore_answer);
}

void Operator::tend_purged_subscription(queues::Queues& queues) {
  const std::string& name = options_.purged_subscription;
  queues::Administration& administration = queues.administration();
  if (!queues.find(name)) {
    if (!calm_) administration.create(name, AddressKind::kTopic, {{.expiry_queue = ""}}, ignore_answer);
  } else if (calm_ || world_.chance(10)) {
    administration.remove(name, ignore_count);
  } else if (world_.chance(30)) {
    administration.purge(name, {.selector = world_.chance(50) ? kEvenSelector : ""}, ignore_count);
  }
}

}  // namespace baton::sim
