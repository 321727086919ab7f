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

GroupOptions random_group(World& world, Load load, std::size_t site, const config::BrokerSettings& settings) {
  const bool has_standby = load == Load::kStandby || load == Load::kDisasters;
  const std::size_t members =
      has_standby ? world.one_of({1U, 2U, 2U, 3U}) : world.one_of({2U, 2U, 3U, 3U, 4U, 5U});
  return {.members = members,
          .primaries = world.chance(20) ? 2U : 1U,
          .failback = world.chance(70),
          .min_copies = world.chance(35) ? 1 + world.below(std::min<std::size_t>(members, 3)) : 1,
          .retained_entries = world.chance(40) ? 5U : 1000U,
          .first_release = !has_standby && world.chance(50),
          .site = site,
          .broker = settings};
}

void add_random_applications(World& world, Workload& workload, const std::vector<Group*>& groups) {
  if (groups.size() > 1 && groups[0]->other_site() == nullptr)
    return workload.add_gateways(*groups[0], *groups[1]);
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
  world.run_until("every member is in sync, and could take over", [&] {
    const auto live = group.serving();
    if (!live) return false;
    const MemberStatus status = *group.status(*live);
    const bool warns =
        !status.warning.empty() && status.warning.find("were committed here") == std::string::npos;
    return status.copies == group.size() && status.backup_can_take_over == (group.size() > 1) && !warns;
  });
}

// Gives the commands that the members' status names, until one site serves and the other stands by. Without a
// disaster, that needs none unless an operator had begun to undo a switchover.
Group& recover_sites(World& world, Group& east, bool disasters) {
  using Kind = message::SiteRequest::Kind;
  for (int round = 0; round < 30; ++round) {
    world.run_for(3s);
    for (Group* group : {&east, east.other_site()}) {
      const auto& record = group->zookeeper().record();
      const auto& other = group->other_site()->zookeeper().record();
      if (!record || !other) continue;
      if (group->serving() && other->role == SiteRole::kStandby) return *group;
      const std::size_t member = world.below(group->size());
      if (group->status(member)->reason.find("Run `baton site follow`") != std::string::npos)
        group->site_command(member, {Kind::kFollow});
      if (!record->serving() && !other->serving() && world.chance(50))
        group->site_command(member, {.kind = Kind::kPromote, .lossless = !disasters});
    }
  }
  world.run_until("one site serves", [] { return false; }, 0s);
  return east;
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
  Simulation simulation(load == Load::kMixed ? seed : ~seed - (static_cast<std::uint64_t>(load) << 40));
  World& world = simulation.world;
  const config::BrokerSettings settings = random_settings(world);
  std::list<Group> sites;
  const bool has_standby = load == Load::kStandby || load == Load::kDisasters;
  simulation.ledger.expects_disasters = load == Load::kDisasters;
  std::vector<Group*> groups(has_standby || (load == Load::kMixed && world.chance(30)) ? 2 : 1);
  for (Group*& group : groups)
    group = &sites.emplace_back(simulation, random_group(world, load, sites.size(), settings));
  if (has_standby) groups[0]->add_standby(*groups[1]);
  Workload workload(simulation);
  if (load == Load::kMixed || (has_standby && world.chance(30))) {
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
  std::uint64_t epochs = 0;
  if (has_standby) {
    Group& serving = recover_sites(world, *groups[0], load == Load::kDisasters);
    recover(world, serving);
    world.run_until("the other site stands by", [&] { return serving.other_site()->stands_by(); });
    epochs = serving.zookeeper().record()->activation.epoch.number - 1;
  } else {
    for (Group& group : sites) recover(world, group);
  }

  if (!has_standby && world.chance(10)) {
    Group& group = *groups[world.below(groups.size())];
    wipe_and_force(world, group);
    recover(world, group);
  }
  if (load != Load::kDisasters) workload.drain();
  Ledger::Totals totals = simulation.ledger.totals();
  totals.epochs = epochs;
  totals.upgrades = raised;
  return {totals, world.digest()};
}

}  // namespace baton::sim
