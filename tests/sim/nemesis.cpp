#include "tests/sim/nemesis.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "tests/sim/group.h"

namespace baton::sim {
namespace {

constexpr Duration kFaultyTime = 40s;

class Nemesis {
 public:
  explicit Nemesis(Group& group) : group_(group), world_(group.world()), eagerness_(world_.below(40)) {
    group_.zookeeper().set_trouble(world_.chance(30) ? 0 : world_.below(35));
    world_.on_delicate_moment = [this] {
      if (world_.chance(eagerness_)) world_.at(world_.within(3ms), lifetime_.guard([this] { strike(); }));
    };
    keep_striking();
  }

  ~Nemesis() {
    world_.on_delicate_moment = [] {};
  }

 private:
  void keep_striking() {
    world_.at(world_.within(4s), lifetime_.guard([this] {
      strike();
      keep_striking();
    }));
  }

  // Around each of the protocol's timeouts.
  Instant fault_end() {
    return world_.within(std::array<Duration, 4>{20ms, 1200ms, 3s, 9s}.at(world_.below(4)));
  }

  void cut(std::size_t from, std::size_t to, Instant until) {
    world_.trace("cut from {} to {} for {}", group_.disk(from).name, group_.disk(to).name,
                 format_duration(elapsed(world_.now(), until)));
    group_.network().cut(from, to, until);
  }

  void cut_off_zookeeper(std::size_t member, Instant until) {
    world_.trace("{} loses ZooKeeper for {}", group_.disk(member).name,
                 format_duration(elapsed(world_.now(), until)));
    group_.zookeeper().cut_off(member, until);
  }

  void strike() {
    const std::size_t member = world_.below(group_.size());
    const std::size_t other = (member + 1 + world_.below(group_.size() - 1)) % group_.size();
    const std::string& name = group_.disk(member).name;
    const Instant until = fault_end();
    const Task start = lifetime_.guard([this, member] { group_.start(member); });
    switch (world_.below(15)) {
      case 0:  // A power cut: no peer sees a close.
        cut(member, other, until);
        [[fallthrough]];
      case 1:
      case 2:
        group_.crash(member);
        return world_.at(until, start);
      case 3:
        group_.stop(member);
        return world_.at(until + 2100ms, start);
      case 4:
        group_.freeze(member);
        return world_.at(until, [&group = group_, member] { group.thaw(member); });
      case 5:
        cut(other, member, until);
        [[fallthrough]];
      case 6:
        return cut(member, other, until);
      case 7:
        world_.trace("{}'s connections are reset", name);
        return group_.network().reset(member);
      case 8:
        if (world_.chance(50)) cut_off_zookeeper(other, until);
        return cut_off_zookeeper(member, until);
      case 9:
        world_.trace("{}'s session expires", name);
        return group_.zookeeper().expire(member);
      case 10:
        world_.trace("{}'s disk stalls for {}", name, format_duration(elapsed(world_.now(), until)));
        group_.disk(member).stalled_until = until;
        return;
      case 11:
        return group_.break_service(member, 50);
      case 12:
        world_.trace("{} may not write to ZooKeeper for {}", name,
                     format_duration(elapsed(world_.now(), until)));
        return group_.zookeeper().deny_writes(member, until);
      default:
        return group_.switchover(member);
    }
  }

  Group& group_;
  World& world_;
  unsigned eagerness_;
  Lifetime lifetime_;
};

// Loses ZooKeeper's data, and mends that as the runbook says.
void wipe_and_force(Group& group) {
  group.world().trace("ZooKeeper is wiped");
  group.zookeeper().wipe();
  group.run_for(5s);
  for (std::size_t member = 0; member < group.size(); ++member) group.crash(member);
  for (std::size_t member = 0; member < group.size(); ++member) group.start(member);
  group.run_for(5s);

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
  for (std::size_t member = 0; member < group.size(); ++member) group.start(member);
}

}  // namespace

std::uint64_t simulate(std::uint64_t seed) {
  World dice(~seed);
  Group group(seed, {.members = dice.chance(40) ? 3U : 2U,
                     .primaries = dice.chance(20) ? 2U : 1U,
                     .failback = dice.chance(70),
                     .require_backup = dice.chance(25),
                     .retained_entries = dice.chance(40) ? 5U : 1000U});
  {
    const Nemesis nemesis(group);
    for (std::size_t member = 0; member < group.size(); ++member) group.start(member);
    group.run_for(kFaultyTime);
  }
  group.world().trace("the faults stop");
  group.network().heal();
  group.zookeeper().heal();
  group.run_for(10s);  // Freezes, stalls and stops run out.
  for (std::size_t member = 0; member < group.size(); ++member) group.start(member);
  group.run_until_whole();
  group.run_until("the backup can take over", [&] {
    const auto live = group.serving();
    if (!live) return false;
    const MemberStatus status = *group.status(*live);
    return status.backup_can_take_over && status.warning.empty();
  });
  if (dice.chance(10)) {
    wipe_and_force(group);
    group.run_until_whole();
  }
  return group.promised();
}

}  // namespace baton::sim
