#include "tests/faults/injector.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <thread>

#include "base/error.h"
#include "base/parse.h"
#include "tests/support/ports.h"

namespace baton::faults {

void announce(const std::string& line) {
  std::cout << format_time(wall_now()) << " " << line << "\n" << std::flush;
}

void Injector::break_one(const test::Member& live) { inject(&live); }

test::Member& Injector::break_two() { return kill_two(/*with_disks=*/pick(2) == 0); }

void Injector::break_several() {
  for (std::size_t left = 3 + pick(6); left > 0; --left) {
    inject(nullptr);
    pause();
    if (pick(3) != 0) mend(pick(active_.size()));
  }
}

test::Member& Injector::switch_site(const test::Member& live) {
  test::Member* successor = nullptr;
  // A busy machine can put the standby too far behind, and the command then rightly refuses.
  test::wait_until("a site switchover moves the service", [&] {
    start_site_switchover();
    mend_all();
    successor = &sites_.wait_until_whole();
    return &sites_.site_of(*successor) != &sites_.site_of(live);
  });
  return *successor;
}

void Injector::break_site_switchover(const test::Member& live) {
  start_site_switchover();
  // The steps that matter begin when the live member stops serving. They are too quick for eventually().
  const Instant limit = std::chrono::steady_clock::now() + (pick(4) == 0 ? 10ms : 1000ms);
  while (std::chrono::steady_clock::now() < limit && live.serving()) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(Duration(pick(pick(2) == 0 ? 3 : 30)));
  const auto members = sites_.members();
  const auto any = members[pick(members.size())];
  test::Member& victim = pick(3) == 0 ? **std::ranges::find(members, &live) : *any;
  const std::size_t choice = pick(8);
  if (choice < 3) {
    break_process(victim);
  } else if (choice < 5) {
    break_disk(victim, /*alone=*/false);
  } else if (choice < 7) {
    cut(nullptr, Beyond::kOtherSite);
  }
  break_several();
}

void Injector::lose_site(const test::Member& live) {
  const test::Group& lost = sites_.site_of(live);
  const auto standbys = (&lost == &sites_.east ? sites_.west : sites_.east).members();
  if (pick(3) != 0) {
    cut(nullptr, Beyond::kOtherSite);
    pause();
  }
  cut_power(lost.members());
  note({"lose site", sites_.name_of(lost), [] {}});
  Sites::command(*standbys[pick(standbys.size())], {"site", "promote", "--yes"});
  // The link first: a site that cannot reach the other would serve again.
  while (!active_.empty()) mend(0);
  Sites::command(*lost.members()[pick(lost.members().size())], {"site", "follow"});
}

void Injector::raise_feature_level() {
  const std::vector<std::string> finish{"upgrade", "finish", "--yes"};
  for (const test::Group* group : {&sites_.east, &sites_.remote}) {
    const test::Member& member = choose_member(*group);
    const test::Process command({.arguments = {test::built_program("baton"), "upgrade", "finish", "--yes",
                                               "--admin", member.admin.text()}});
    pause();
    note({"upgrade finish", "through " + member.name, [] {}});
    break_several();
    mend_all();
    Sites::command(member, finish);
  }
}

void Injector::mend_all() {
  while (!active_.empty()) mend(pick(active_.size()));
  await_site_switchovers();
}

// Mostly within the reaction to the last fault, and sometimes beyond the timeouts.
void Injector::pause() {
  constexpr std::array kLongestPauseMs{10, 100, 400, 2000};
  std::this_thread::sleep_for(Duration(pick(kLongestPauseMs.at(pick(kLongestPauseMs.size())))));
}

std::uint64_t Injector::faults() const {
  std::uint64_t total = 0;
  for (const auto& [kind, count] : counts_) total += count;
  return total;
}

void Injector::inject(const test::Member* live) {
  const bool alone = live != nullptr;
  const bool west_must_serve = alone && &sites_.site_of(*live) == &sites_.west;
  const Shape& shape = sites_.shape;
  // A choice whose target is already broken does nothing.
  for (const std::size_t before = active_.size(); active_.size() == before;) {
    const test::Group& group = choose_group();
    if (&group == &sites_.west && west_must_serve && shape.standby == StandbySite::kStandalone) continue;
    const std::size_t choice = pick(shape.standby == StandbySite::kNone ? 21 : 24);
    if (choice < 7) {
      break_process(choose_member(group));
    } else if (choice < 10) {
      break_disk(choose_member(group), alone);
    } else if (choice < 13) {
      if (&group != &sites_.west) {
        break_zookeeper(alone);
      } else if (shape.standby == StandbySite::kPair && !west_must_serve) {
        break_west_zookeeper();
      }
    } else if (choice < 17) {
      // With proxies this parts all members from each other, so that no two copies are left.
      if (alone && &group == &sites_.east && shape.min_copies > 1 && !shape.firewalled) continue;
      cut(&choose_member(group), Beyond::kPeers);
    } else if (choice < 19) {
      if (group.members().size() > 1) cut(&choose_member(group), Beyond::kZooKeeper);
    } else if (choice < 20) {
      cut(nullptr, Beyond::kGateway);
    } else if (choice < 21) {
      if (!alone && sites_.east.members().size() == 3 &&
          std::ranges::none_of(sites_.east.members(), [this](auto* member) { return broken(member->name); }))
        kill_two(/*with_disks=*/false);
    } else if (choice < 23) {
      cut(nullptr, Beyond::kOtherSite);
    } else if (!alone) {
      start_site_switchover();
    }
  }
}

void Injector::note(Fault fault) {
  announce(fault.kind + " " + fault.target);
  ++counts_[fault.kind];
  active_.push_back(std::move(fault));
}

void Injector::mend(std::size_t index) {
  const Fault fault = std::move(active_.at(index));
  active_.erase(active_.begin() + static_cast<std::ptrdiff_t>(index));
  announce("  end of " + fault.kind + " " + fault.target);
  fault.mend();
}

bool Injector::broken(const std::string& target) const {
  return std::ranges::count(active_, target, &Fault::target) != 0;
}

bool Injector::ensemble_is_whole() const {
  for (std::size_t node = 0; node < sites_.zookeeper->size(); ++node)
    if (broken(std::to_string(node)) || !sites_.zookeeper->serves(node)) return false;
  return true;
}

const test::Group& Injector::choose_group() {
  const std::size_t choice = pick(sites_.shape.standby == StandbySite::kNone ? 4 : 7);
  if (choice == 0) return sites_.remote;
  return choice < 4 ? sites_.east : sites_.west;
}

test::Member& Injector::choose_member(const test::Group& group) {
  const auto members = group.members();
  for (test::Member* member : members) {
    if (!broken(member->name) && !member->running())
      throw Error("{} ended by itself, with {}", member->name, member->process().wait());
  }
  test::Member* any = members[pick(members.size())];
  if (pick(2) == 0) return *any;
  const auto live = std::ranges::find_if(members, [this](auto* member) {
    return !broken(member->name) && test::accepts_connections(member->amqp);
  });
  return live == members.end() ? *any : **live;
}

void Injector::break_process(test::Member& member) {
  const std::size_t choice = pick(10);
  if (broken(member.name)) return;

  if (choice < 3) {
    member.freeze();
    note({"freeze", member.name, [&member] { member.thaw(); }});
  } else if (choice < 5) {
    member.process().signal(SIGTERM);
    note({"stop" + change_release(member), member.name, [&member] {
            // A process that has only just started has no handler yet.
            const int status = member.process().wait();
            if (status != 0 && status != 128 + SIGTERM)
              throw Error("{} stopped with {}", member.name, status);
            member.launch();
          }});
  } else if (choice < 7) {
    // It may be refused, or be cut short by the next fault.
    test::Command switchover{
        .arguments = {test::built_program("baton"), "switchover", "--admin", member.admin.text()}};
    const auto peers = sites_.site_of(member).members();
    const std::string successor = pick(2) == 0 ? "" : peers[pick(peers.size())]->name;
    if (!successor.empty()) switchover.arguments.insert(switchover.arguments.end(), {"--to", successor});
    const auto command = std::make_shared<test::Process>(switchover);
    note({successor.empty() ? "switchover" : "switchover --to",
          (successor.empty() ? "" : successor + " ") + "through " + member.name,
          [command] { command->kill(); }});
  } else {
    member.kill();
    note({"kill" + change_release(member), member.name, [&member] { member.launch(); }});
  }
}

std::string Injector::change_release(test::Member& member) {
  if (!sites_.upgrading() || pick(3) == 0) return "";
  const bool first_release = !sites_.runs_first_release(member);
  sites_.install(member, first_release);
  return first_release ? " and roll back" : " and upgrade";
}

test::Member& Injector::kill_two(bool with_disks) {
  auto victims = sites_.east.members();
  test::Member& survivor = *victims[pick(victims.size())];
  std::erase(victims, &survivor);
  for (test::Member* member : victims) member->process().signal(SIGKILL);
  for (test::Member* member : victims) {
    member->kill();
    if (with_disks) std::filesystem::remove_all(member->data_dir());
    note({with_disks ? "lose disk, as one of two" : "kill, as one of two", member->name,
          [member] { member->launch(); }});
  }
  return survivor;
}

void Injector::break_disk(test::Member& member, bool alone) {
  const std::size_t choice = pick(11);
  if (broken(member.name)) return;
  // A member whose disk fails before its journal has opened rightly exits.
  if ((choice == 2 || choice >= 8) && member.status().member_id.empty()) return;
  if (choice >= 8) {
    fill_disk(member, alone);
  } else if (choice < 3) {
    using enum test::FaultyDisk::Fault;
    test::FaultyDisk& disk = sites_.disks.at(&member);
    disk.set(choice < 2 ? kSyncsHang : kSyncsFail);
    note({choice < 2 ? "hang syncs" : "fail syncs", member.name, [&disk] { disk.set(kNone); }});
  } else if (choice < 6) {
    cut_power({&member});
  } else if (!alone) {
    cut_power(sites_.site_of(member).members());
  } else if (!sites_.upgrading()) {
    // Survivable only while another copy is known to be current, which the first release says too early.
    member.kill();
    std::filesystem::remove_all(member.data_dir());
    note({"lose disk", member.name, [&member] { member.launch(); }});
  }
}

void Injector::fill_disk(test::Member& member, bool alone) {
  using enum test::FaultyDisk::Fault;
  // A disk that reports no room rightly holds producers back, for as long as that lasts.
  const bool writes_fail = alone || pick(2) == 0;
  test::FaultyDisk& disk = sites_.disks.at(&member);
  disk.set(writes_fail ? kFull : kNearlyFull);
  note({writes_fail ? "fill disk, so that writes fail" : "fill disk, up to the reserve", member.name,
        [&disk] { disk.set(kNone); }});
}

void Injector::cut_power(std::vector<test::Member*> members) {
  // One that is still starting may not have written anything.
  std::erase_if(members, [this](const test::Member* member) {
    return broken(member->name) || member->status().member_id.empty();
  });
  for (test::Member* member : members) member->process().signal(SIGKILL);
  for (test::Member* member : members) {
    member->kill();
    sites_.disks.at(member).forget_unsynced(pick(2) == 0 ? 0 : random_());
    note({"cut power", member->name, [member] { member->launch(); }});
  }
}

void Injector::break_zookeeper(bool alone) {
  test::ZooKeeper& zookeeper = *sites_.zookeeper;
  const std::size_t node = pick(zookeeper.size());
  const std::size_t choice = pick(5);
  if (broken(std::to_string(node)) || broken("ensemble")) return;
  if (zookeeper_faults_ == ZooKeeperFaults::kOneAtATime && !ensemble_is_whole()) return;

  if (choice < 2) {
    zookeeper.stop(node);
    note({"kill ZooKeeper node", std::to_string(node), [&zookeeper, node] { zookeeper.launch(node); }});
  } else if (choice < 4 || alone) {
    zookeeper.freeze(node);
    note({"freeze ZooKeeper node", std::to_string(node), [&zookeeper, node] { zookeeper.thaw(node); }});
  } else {
    zookeeper.freeze();
    note({"freeze all of ZooKeeper", "ensemble", [&zookeeper] { zookeeper.thaw(); }});
  }
}

void Injector::break_west_zookeeper() {
  test::ZooKeeper& zookeeper = sites_.west.zookeeper();
  if (broken("west")) return;
  if (pick(2) == 0) {
    zookeeper.stop();
    note({"kill own ZooKeeper", "west", [&zookeeper] { zookeeper.launch(); }});
  } else {
    zookeeper.freeze();
    note({"freeze own ZooKeeper", "west", [&zookeeper] { zookeeper.thaw(); }});
  }
}

void Injector::cut(const test::Member* member, Beyond beyond) {
  constexpr std::array kKinds{"cut from peers", "cut from ZooKeeper", "cut from the gateway",
                              "cut from the other site"};
  constexpr std::array kDirections{" (outgoing)", " (incoming)", " (both ways)"};
  const std::size_t direction = std::min<std::size_t>(pick(4), 2);
  const Cut cut{member, beyond, static_cast<Direction>(direction)};
  if (std::ranges::count(cuts_, cut) != 0) return;
  cuts_.push_back(cut);
  sites_.network->set_cuts(cuts_);
  const std::string site = beyond == Beyond::kGateway ? "remote" : "east";
  note({kKinds.at(static_cast<std::size_t>(beyond)),
        (member != nullptr ? member->name : site) + kDirections.at(direction), [this, cut] {
          std::erase(cuts_, cut);
          sites_.network->set_cuts(cuts_);
        }});
}

// Through any member of either site. It is left to run, since it may wait for what is still broken.
void Injector::start_site_switchover() {
  const auto members = sites_.members();
  const test::Member& member = *members[pick(members.size())];
  site_commands_.emplace_back(test::Command{
      .arguments = {test::built_program("baton"), "site", "switchover", "--admin", member.admin.text()}});
  note({"site switchover", "through " + member.name, [] {}});
}

// The next round counts on sites that stand still.
void Injector::await_site_switchovers() {
  for (; !site_commands_.empty(); site_commands_.pop_front()) {
    test::Process& command = site_commands_.front();
    const int status = command.wait();
    ++site_switchovers_[fmt::format("exit status {}", status)];
    announce(
        fmt::format("  site switchover ended with {}: {}", status, trimmed(command.out() + command.err())));
  }
}

}  // namespace baton::faults
