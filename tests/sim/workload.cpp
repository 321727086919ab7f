#include "tests/sim/workload.h"

#include <algorithm>
#include <utility>

#include "broker/queues/administration.h"

namespace baton::sim {

// Any message can end up dead-lettered, if only because its consumers keep losing their connections.
void Workload::add_site(Group& group) {
  if (std::ranges::count(groups_, &group) > 0) return;
  groups_.push_back(&group);
  const config::QueuePolicy defaults;
  for (const std::string& name : {defaults.dead_letter_queue, defaults.expiry_queue})
    add_receivers(group, {{name, AddressKind::kQueue}, Source::Kind::kDeadLetters}, 1);
}

Source Workload::queue(const Group& group, const std::string& name) {
  return {.request = {name, AddressKind::kQueue},
          .route = simulation_.ledger.add_route({group.site(), name, name})};
}

Source Workload::subscription(const Group& group, const std::string& topic, const std::string& name,
                              bool only_even) {
  const session::Subscription named{.name = name, .global = true, .durable = true, .shared = !only_even};
  const Route route{.site = group.site(),
                    .address = topic,
                    .queue = session::queue_name_of(named, ""),
                    .only_even = only_even,
                    .exists = false};
  return {.request = {.address = topic,
                      .kind = AddressKind::kTopic,
                      .selector = only_even ? kEvenSelector : "",
                      .subscription = named},
          .route = simulation_.ledger.add_route(route)};
}

Sender::Style Workload::any_style() {
  return world_.one_of({Sender::Style::kOnce, Sender::Style::kDuplicateIds, Sender::Style::kTransactions});
}

void Workload::add_sender(Group& group, std::vector<std::string> addresses, AddressKind kind,
                          Sender::Style style) {
  const auto sometimes = [this] { return world_.one_of<unsigned>({0, 0, 5, 40}); };
  const MessageMix mix{sometimes(), sometimes(), 2 * sometimes(), sometimes(), sometimes()};
  applications_.push_back(
      std::make_unique<Sender>(simulation_, group, Sender::Options{std::move(addresses), kind, style, mix}));
}

void Workload::add_receivers(Group& group, const Source& source, std::size_t count,
                             const std::string& replies_to) {
  for (; count > 0; --count) {
    applications_.push_back(std::make_unique<Receiver>(
        simulation_, group,
        Receiver::Options{source, world_.one_of<std::size_t>({3, 10, 100}), world_.chance(50), replies_to}));
  }
}

void Workload::add_simple_queue(Group& group) {
  add_site(group);
  applications_.push_back(std::make_unique<Sender>(simulation_, group, Sender::Options{{"simple"}}));
  applications_.push_back(
      std::make_unique<Receiver>(simulation_, group, Receiver::Options{queue(group, "simple")}));
}

// An address has at most one sender with duplicate IDs, since another's could push them out of the window.
void Workload::add_busy_queue(Group& group) {
  add_site(group);
  add_sender(group, {"jobs"}, AddressKind::kQueue, any_style());
  add_sender(group, {"jobs"}, AddressKind::kQueue, Sender::Style::kOnce);
  add_receivers(group, queue(group, "jobs"), 1 + world_.below(3));
  add_receivers(group,
                {{.address = "jobs", .kind = AddressKind::kQueue, .browse = true}, Source::Kind::kCopies},
                world_.below(2));
  operators_.emplace_back(simulation_, group, Operator::Options{.limited_queue = "jobs"});
}

void Workload::add_topic(Group& group) {
  add_site(group);
  add_sender(group, {"news"}, AddressKind::kTopic, any_style());
  add_receivers(group, subscription(group, "news", "all", false), 1 + world_.below(2));
  add_receivers(group, subscription(group, "news", "even", true), 1);
  add_receivers(group, {{"news", AddressKind::kTopic}, Source::Kind::kCopies}, 1);
  operators_.emplace_back(simulation_, group, Operator::Options{.purged_subscription = "news::unread"});
}

void Workload::add_transactions(Group& group) {
  add_site(group);
  add_sender(group, {"requests", "replies"}, AddressKind::kQueue, Sender::Style::kTransactions);
  add_receivers(group, queue(group, "requests"), 1 + world_.below(2), "replies");
  add_receivers(group, queue(group, "replies"), 1);
}

void Workload::add_moves(Group& group) {
  add_site(group);
  const Sender::Options sender{
      {"held"}, AddressKind::kQueue, any_style(), {.large = 2, .other_priority = 20}};
  applications_.push_back(std::make_unique<Sender>(simulation_, group, sender));
  const std::size_t route = simulation_.ledger.add_route(
      {.site = group.site(), .address = "held", .queue = "moved", .ordered = false});
  add_receivers(group, {.request = {"moved", AddressKind::kQueue}, .route = route}, 1);
  operators_.emplace_back(simulation_, group, Operator::Options{.move_from = "held", .move_to = "moved"});
}

void Workload::add_gateways(Group& west, Group& east) {
  const bool both_ways = world_.chance(50);
  const bool topic = world_.chance(40);
  for (Group* group : {&west, &east}) {
    add_site(*group);
    add_receivers(*group, queue(*group, "orders.west"), 1);
    if (both_ways) add_receivers(*group, queue(*group, "orders.east"), 1);
    if (topic) add_receivers(*group, subscription(*group, "orders.news", "orders", false), 1);
  }
  add_gateway(west, east);
  // Duplicate IDs would hide a gateway's own repeats.
  add_sender(west, {"orders.west"}, AddressKind::kQueue,
             world_.chance(70) ? Sender::Style::kOnce : any_style());
  if (topic) add_sender(west, {"orders.news"}, AddressKind::kTopic, Sender::Style::kOnce);
  if (!both_ways) return add_simple_queue(east);  // A site's recovery shows by its writes.
  add_gateway(east, west);
  add_sender(east, {"orders.east"}, AddressKind::kQueue, Sender::Style::kOnce);
}

void Workload::add_large_messages_through_gateway(Group& west, Group& east) {
  for (Group* group : {&west, &east}) {
    add_site(*group);
    add_receivers(*group, queue(*group, "files"), 1);
  }
  simulation_.ledger.gateways.at(west.site()) = GatewayRoute{"files"};
  const gateway::SenderSettings settings{
      .name = "files", .receivers = {east.gateway_address()}, .addresses = {"files"}};
  operators_.emplace_back(simulation_, west, Operator::Options{.gateway = settings});
  const Sender::Options sender{{"files"}, AddressKind::kQueue, Sender::Style::kOnce, {.large = 100}};
  applications_.push_back(std::make_unique<Sender>(simulation_, west, sender));
}

void Workload::add_gateway(Group& from, const Group& to) {
  using gateway::OrderBy;
  const gateway::SenderSettings settings{
      .name = fmt::format("to-{}", to.site()),
      .receivers = {to.gateway_address()},
      .addresses = {"orders.#"},
      .dispatcher_threads = 1 + world_.below(3),
      .order_by = world_.one_of({OrderBy::kGroup, OrderBy::kProducer, OrderBy::kAddress}),
      .pinning = world_.chance(75),
      .batch_size = world_.one_of<std::uint64_t>({1, 4, 500}),
      .timeout = world_.one_of<Duration>({1s, 10s}),
      .max_backlog_bytes = world_.one_of<std::uint64_t>({8 * kKiB, kGiB})};
  simulation_.ledger.gateways.at(from.site()) =
      GatewayRoute{"orders.", settings.order_by == OrderBy::kProducer};
  operators_.emplace_back(simulation_, from, Operator::Options{.gateway = settings});
}

void Workload::enter(Application::Phase phase) {
  for (const auto& application : applications_) application->enter(phase);
}

void Workload::calm_down() {
  enter(Application::Phase::kCalm);
  for (Operator& each : operators_) each.calm_down();
}

void Workload::drain() {
  calm_down();
  world_.trace("the senders stop");
  enter(Application::Phase::kDraining);
  run_until_nothing_is_left([this] { return unfinished_work(); });
  world_.trace("the clients leave");
  enter(Application::Phase::kGone);
  run_until_nothing_is_left([this] { return leftover_rows(); });
  world_.trace("the queues and gateways are deleted");
  operators_.clear();
  run_until_nothing_is_left([this] { return delete_everything(); });
}

void Workload::run_until_nothing_is_left(const std::function<std::optional<std::string>()>& left) {
  const Instant end = world_.now() + 2min;
  while (const auto found = left()) {
    if (world_.now() >= end) world_.violate("2 min after the faults, {}", *found);
    world_.run_for(500ms);
  }
}

std::optional<std::string> Workload::unfinished_work() const {
  for (Group* group : groups_) {
    Broker* broker = group->reachable_broker();
    if (broker == nullptr) return "no member serves";
    for (const gateway::GatewayStatus& gateway : broker->gateways().list())
      if (gateway.backlog > 0) return "a gateway has a backlog. " + gateway.sender.reason;
    for (const queues::QueueStatus& queue : broker->queues().administration().list()) {
      if (queue.depth > 0)
        return fmt::format("'{}' holds {} messages, {} in flight and {} scheduled", queue.name, queue.depth,
                           queue.in_flight, queue.scheduled);
    }
  }
  if (!std::ranges::all_of(applications_, &Application::finished)) return "a client waits for an answer";
  if (const auto copy = simulation_.ledger.outstanding()) return *copy + " is lost";
  return std::nullopt;
}

std::optional<std::string> Workload::leftover_rows() const {
  for (const Group* group : groups_) {
    if (!group->whole() && (group->other_site() == nullptr || !group->other_site()->whole()))
      return "no member serves with a backup in sync";
    if (const std::size_t rows = group->message_rows(); rows > 0)
      return fmt::format("the queues are empty, but a journal holds {} messages or bodies", rows);
  }
  return std::nullopt;
}

// Queues and their duplicate IDs take memory themselves, so a leak shows only once they are gone.
std::optional<std::string> Workload::delete_everything() const {
  for (Group* group : groups_) {
    Broker* broker = group->reachable_broker();
    if (broker == nullptr) return "no member serves";
    for (const gateway::GatewayStatus& gateway : broker->gateways().list())
      broker->gateways().remove(gateway.record.settings.name, [] {});
    queues::Queues& queues = broker->queues();
    for (const queues::QueueStatus& queue : queues.administration().list())
      if (queues.find(queue.name))
        queues.administration().remove(queue.name, [](std::uint64_t /*messages*/) {});
    if (const std::uint64_t bytes = queues.memory().used(); bytes > 0)
      return fmt::format("all clients and queues are gone, but {} bytes of memory are reserved", bytes);
  }
  return std::nullopt;
}

}  // namespace baton::sim
