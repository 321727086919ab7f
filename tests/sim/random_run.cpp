#include "tests/sim/random_run.h"

#include <algorithm>
#include <list>
#include <tuple>
#include <vector>

#include "tests/sim/nemesis.h"
#include "tests/sim/workload.h"

namespace baton::sim {
namespace {

constexpr Duration kFaultyTime = 40s;

// Small limits make the rare paths common: reads from the disk, a ring of duplicate IDs that wraps, and
// waiting for memory.
config::BrokerSettings random_settings(World& world) {
  config::BrokerSettings settings;
  settings.queues.duplicate_window = world.one_of<std::uint64_t>({4 * Sender::kMaxUnanswered, 20'000});
  settings.queues.cache_size = world.one_of<std::uint64_t>({kKiB, 64 * kKiB, 32 * kMiB});
  settings.queues.policy.max_deliveries = world.one_of<std::uint64_t>({2, 3, 10});
  settings.queues.policy.redelivery_delay = world.one_of<Duration>({0ms, 0ms, 300ms});
  settings.limits.max_memory = world.one_of<std::uint64_t>({768 * kKiB, kGiB});
  return settings;
}

GroupOptions random_group(World& world, std::size_t site, const config::BrokerSettings& settings) {
  return {.members = world.chance(40) ? 3U : 2U,
          .primaries = world.chance(20) ? 2U : 1U,
          .failback = world.chance(70),
          .require_backup = world.chance(25),
          .retained_entries = world.chance(40) ? 5U : 1000U,
          .first_release = world.chance(50),
          .site = site,
          .broker = settings};
}

void add_random_applications(World& world, Workload& workload, const std::vector<Group*>& groups) {
  if (groups.size() > 1) return workload.add_gateways(*groups[0], *groups[1]);
  const auto kinds = {&Workload::add_busy_queue, &Workload::add_topic, &Workload::add_transactions,
                      &Workload::add_moves};
  const auto for_sure = world.one_of(kinds);
  for (const auto add : kinds)
    if (add == for_sure || world.chance(20)) (workload.*add)(*groups[0]);
}

void start_all(Group& group) {
  for (std::size_t member = 0; member < group.size(); ++member) group.start(member);
}

// A simulated member that says it runs the first release still enters itself in the roster as up to date when
// it is live. So the level may have been raised without it, as after a roll-back, and it is now refused.
void upgrade_all(World& world, Group& group) {
  for (std::size_t member = 0; member < group.size(); ++member) group.upgrade(member);
  world.run_for(3s);
}

void recover(World& world, Group& group) {
  group.run_until_whole();
  world.run_until("the backup can take over", [&] {
    const auto live = group.serving();
    if (!live) return false;
    const MemberStatus status = *group.status(*live);
    return status.backup_can_take_over && status.warning.empty();
  });
}

// Loses ZooKeeper's data, and mends that as the runbook says.
void wipe_and_force(World& world, Group& group) {
  world.trace("ZooKeeper is wiped");
  group.zookeeper().wipe();
  world.run_for(5s);
  for (std::size_t member = 0; member < group.size(); ++member) group.crash(member);
  start_all(group);
  world.run_for(5s);

  const auto age = [&](std::size_t member) {
    const JournalState& state = group.disk(member).synced.state;
    return std::tuple(sequence_of(state.marks.held), state.last);
  };
  std::size_t newest = 0;
  for (std::size_t member = 0; member < group.size(); ++member) {
    group.crash(member);
    if (age(member) > age(newest)) newest = member;
  }
  group.force(newest);
  start_all(group);
}

}  // namespace

RunResult simulate(std::uint64_t seed, Load load) {
  Simulation simulation(load == Load::kMixed ? seed : ~seed);
  World& world = simulation.world;
  const config::BrokerSettings settings = random_settings(world);
  std::list<Group> sites;
  std::vector<Group*> groups(load == Load::kMixed && world.chance(30) ? 2 : 1);
  for (Group*& group : groups)
    group = &sites.emplace_back(simulation, random_group(world, sites.size(), settings));
  Workload workload(simulation);
  if (load == Load::kMixed) {
    add_random_applications(world, workload, groups);
  } else {
    workload.add_simple_queue(*groups[0]);
  }

  world.set_slow_processor(world.chance(20));
  {
    const Nemesis nemesis(simulation, groups);
    for (Group& group : sites) start_all(group);
    world.run_for(kFaultyTime);
  }
  const auto raised = std::ranges::count_if(sites, &Group::upgraded);
  world.trace("the faults stop");
  world.set_slow_processor(false);
  workload.calm_down();
  simulation.network.heal();
  for (Group& group : sites) group.heal();
  world.run_for(10s);  // By then a stalled sync has ended, and so has a member that was told to stop.
  for (Group& group : sites) {
    if (group.upgraded()) upgrade_all(world, group);
    start_all(group);
  }
  for (Group& group : sites) recover(world, group);

  if (world.chance(10)) {
    Group& group = *groups[world.below(groups.size())];
    wipe_and_force(world, group);
    recover(world, group);
  }
  workload.drain();
  Ledger::Totals totals = simulation.ledger.totals();
  totals.upgrades = raised;
  return {totals, world.digest()};
}

}  // namespace baton::sim
