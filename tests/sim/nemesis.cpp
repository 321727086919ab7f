#include "tests/sim/nemesis.h"

#include <algorithm>
#include <utility>

namespace baton::sim {

Nemesis::Nemesis(Simulation& simulation, std::vector<Group*> groups)
    : world_(simulation.world),
      disasters_(simulation.ledger.expects_disasters),
      network_(simulation.network),
      groups_(std::move(groups)),
      eagerness_(world_.below(40)),
      upgrade_percent_(world_.one_of<unsigned>({0, 30, 60})) {
  for (Group* group : groups_) group->zookeeper().set_trouble(world_.chance(30) ? 0 : world_.below(35));
  world_.on_delicate_moment = [this] {
    if (world_.chance(eagerness_)) world_.at(world_.within(3ms), lifetime_.guard([this] { strike(); }));
  };
  keep_striking();
}

Nemesis::~Nemesis() {
  world_.on_delicate_moment = [] {};
}

void Nemesis::keep_striking() {
  world_.at(world_.within(4000ms / groups_.size()), lifetime_.guard([this] {
    strike();
    keep_striking();
  }));
}

// The lengths lie around each of the protocol's timeouts.
Instant Nemesis::fault_end() { return world_.within(world_.one_of<Duration>({20ms, 1200ms, 3s, 9s})); }

void Nemesis::cut(Group& group, std::size_t from, std::size_t to, Instant until) {
  world_.trace("cut from {} to {} for {}", group.disk(from).name, group.disk(to).name,
               format_duration(elapsed(world_.now(), until)));
  network_.cut(group.host(from), group.host(to), until);
}

void Nemesis::cut_off_zookeeper(Group& group, std::size_t member, Instant until) {
  world_.trace("{} loses ZooKeeper for {}", group.disk(member).name,
               format_duration(elapsed(world_.now(), until)));
  group.zookeeper().cut_off(member, until);
}

void Nemesis::strike() {
  if (groups_.size() > 1 && world_.chance(15)) return cut_between_sites();
  Group& group = *groups_[world_.below(groups_.size())];
  if (group.other_site() != nullptr && world_.chance(35)) return command_site(group);
  if (group.other_site() != nullptr && world_.chance(10)) return lose_site(group);
  if (group.feature_level() < kHighestFeatureLevel && world_.chance(upgrade_percent_))
    return go_on_upgrading(group);
  strike_member(group);
}

// It also tries to finish too early, which must be refused.
void Nemesis::go_on_upgrading(Group& group) {
  for (std::size_t member = 0; member < group.size(); ++member) group.finish_upgrade(member);
  const std::size_t member = world_.below(group.size());
  group.upgrade(member);
  world_.at(world_.now() + 2100ms, lifetime_.guard([&group, member] { group.start(member); }));
}

void Nemesis::cut_between_sites() {
  const std::size_t site = world_.below(2);
  const Group& from = *groups_[site];
  const Group& to = *groups_[1 - site];
  const Instant until = fault_end();
  world_.trace("cut from {} to {} for {}", from.name(), to.name(),
               format_duration(elapsed(world_.now(), until)));
  for (std::size_t sender = 0; sender < from.size(); ++sender)
    for (std::size_t receiver = 0; receiver < to.size(); ++receiver)
      network_.cut(from.host(sender), to.host(receiver), until);
}

// It also gives the wrong commands, which must be refused.
void Nemesis::command_site(Group& group) {
  using Kind = message::SiteRequest::Kind;
  const Kind kind = world_.one_of({Kind::kSwitchover, Kind::kSwitchover, Kind::kPromote, Kind::kFollow});
  group.site_command(world_.below(group.size()), {.kind = kind, .lossless = !disasters_});
}

void Nemesis::lose_site(Group& group) {
  const Instant until = fault_end();
  const bool cut_off = world_.chance(50);
  Group& other = *group.other_site();
  for (std::size_t member = 0; member < group.size(); ++member) {
    for (std::size_t remote = 0; remote < other.size() && cut_off; ++remote) {
      network_.cut(group.host(member), other.host(remote), until);
      network_.cut(other.host(remote), group.host(member), until);
    }
    if (!cut_off) group.crash(member);
    world_.at(until, lifetime_.guard([&group, member] { group.start(member); }));
  }
  world_.trace("{} is lost for {}", group.name(), format_duration(elapsed(world_.now(), until)));
  world_.at(world_.within(500ms), lifetime_.guard([this, &other] {
    other.site_command(world_.below(other.size()),
                       {.kind = message::SiteRequest::Kind::kPromote, .lossless = !disasters_});
  }));
}

void Nemesis::strike_member(Group& group) {
  const std::size_t member = world_.below(group.size());
  const std::size_t other =
      (member + 1 + world_.below(std::max<std::size_t>(group.size() - 1, 1))) % group.size();
  const std::string& name = group.disk(member).name;
  const Instant until = fault_end();
  const Task start = lifetime_.guard([&group, member] { group.start(member); });
  switch (world_.below(19)) {
    case 0:  // A power cut: no peer sees a close.
      cut(group, member, other, until);
      [[fallthrough]];
    case 1:
    case 2:
      group.crash(member);
      return world_.at(until, start);
    case 3:
      group.stop(member);
      return world_.at(until + 2100ms, start);
    case 4:
      group.freeze(member);
      return world_.at(until, [&group, member] { group.thaw(member); });
    case 5:
      cut(group, other, member, until);
      [[fallthrough]];
    case 6:
      return cut(group, member, other, until);
    case 7:
      world_.trace("{}'s connections are reset", name);
      return network_.reset(group.host(member));
    case 8:
      if (world_.chance(50)) cut_off_zookeeper(group, other, until);
      return cut_off_zookeeper(group, member, until);
    case 9:
      world_.trace("{}'s session expires", name);
      return group.zookeeper().expire(member);
    case 10:
      world_.trace("{}'s disk stalls for {}", name, format_duration(elapsed(world_.now(), until)));
      group.disk(member).stalled_until = until;
      return;
    case 11:
      return group.break_service(member, 50);
    case 12:
      world_.trace("{} may not write to ZooKeeper for {}", name,
                   format_duration(elapsed(world_.now(), until)));
      return group.zookeeper().deny_writes(member, until);
    case 13:
      world_.trace("{}'s disk is full for {}", name, format_duration(elapsed(world_.now(), until)));
      group.disk(member).full_until = until;
      return;
    case 14:
      world_.trace("{}'s disk is slow for {}", name, format_duration(elapsed(world_.now(), until)));
      group.disk(member).slow_until = until;
      return;
    case 15:
    case 16:  // The second comes while the group deals with the first.
      group.crash(member);
      world_.at(until, start);
      return world_.at(world_.within(8ms), lifetime_.guard([this, &group, other] {
        group.crash(other);
        world_.at(fault_end(), lifetime_.guard([&group, other] { group.start(other); }));
      }));
    default:
      return group.switchover(member, world_.chance(50) ? group.disk(other).name : "");
  }
}

}  // namespace baton::sim
