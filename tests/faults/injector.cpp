#include "tests/faults/injector.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <thread>

#include "base/error.h"
#include "tests/support/ports.h"

namespace baton::faults {

void announce(const std::string& line) {
  std::cout << format_time(wall_now()) << " " << line << "\n" << std::flush;
}

void Injector::break_one() { inject(/*alone=*/true); }

void Injector::break_several() {
  for (std::size_t left = 3 + pick(6); left > 0; --left) {
    inject(/*alone=*/false);
    // Mostly within the reaction to the last fault, and sometimes beyond the timeouts.
    constexpr std::array kLongestPauseMs{10, 100, 400, 2000};
    std::this_thread::sleep_for(Duration(pick(kLongestPauseMs.at(pick(kLongestPauseMs.size())))));
    if (pick(3) != 0) mend(pick(active_.size()));
  }
}

void Injector::mend_all() {
  while (!active_.empty()) mend(pick(active_.size()));
}

std::uint64_t Injector::faults() const {
  std::uint64_t total = 0;
  for (const auto& [kind, count] : counts_) total += count;
  return total;
}

void Injector::inject(bool alone) {
  // A choice whose target is already broken does nothing.
  for (const std::size_t before = active_.size(); active_.size() == before;) {
    const test::Group& group = pick(4) == 0 ? sites_.remote : sites_.local;
    const std::size_t choice = pick(20);
    if (choice < 7) {
      break_process(choose_member(group));
    } else if (choice < 10) {
      break_disk(choose_member(group), alone);
    } else if (choice < 13) {
      break_zookeeper(alone);
    } else if (choice < 19) {
      cut(&choose_member(group), choice < 17 ? Beyond::kPeers : Beyond::kZooKeeper);
    } else {
      cut(nullptr, Beyond::kOtherSite);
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
    note({"stop", member.name, [&member] {
            // A process that has only just started has no handler yet.
            const int status = member.process().wait();
            if (status != 0 && status != 128 + SIGTERM)
              throw Error("{} stopped with {}", member.name, status);
            member.launch();
          }});
  } else if (choice < 7) {
    // It may be refused, or be cut short by the next fault.
    const auto command = std::make_shared<test::Process>(test::Command{
        .arguments = {test::built_program("baton"), "switchover", "--admin", member.admin.text()}});
    note({"switchover", "through " + member.name, [command] { command->kill(); }});
  } else {
    member.kill();
    note({"kill", member.name, [&member] { member.launch(); }});
  }
}

void Injector::break_disk(test::Member& member, bool alone) {
  const std::size_t choice = pick(8);
  if (broken(member.name)) return;
  // A member whose disk fails before its journal has opened rightly exits.
  if (choice == 2 && member.status().member_id.empty()) return;
  if (choice < 3) {
    using enum test::FaultyDisk::Fault;
    test::FaultyDisk& disk = sites_.disks.at(&member);
    disk.set(choice < 2 ? kSyncsHang : kSyncsFail);
    note({choice < 2 ? "hang syncs" : "fail syncs", member.name, [&disk] { disk.set(kNone); }});
  } else if (choice < 6) {
    cut_power({&member});
  } else if (!alone) {
    cut_power(sites_.local.members());
  } else {
    // Survivable only while another copy is known to be current.
    member.kill();
    std::filesystem::remove_all(member.data_dir());
    note({"lose disk", member.name, [&member] { member.launch(); }});
  }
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

void Injector::cut(const test::Member* member, Beyond beyond) {
  constexpr std::array kKinds{"cut from peers", "cut from ZooKeeper", "cut from the other site"};
  constexpr std::array kDirections{" (outgoing)", " (incoming)", " (both ways)"};
  const std::size_t direction = std::min<std::size_t>(pick(4), 2);
  const Cut cut{member, beyond, static_cast<Direction>(direction)};
  if (std::ranges::count(cuts_, cut) != 0) return;
  cuts_.push_back(cut);
  sites_.network->set_cuts(cuts_);
  note({kKinds.at(static_cast<std::size_t>(beyond)),
        (member != nullptr ? member->name : "remote") + kDirections.at(direction), [this, cut] {
          std::erase(cuts_, cut);
          sites_.network->set_cuts(cuts_);
        }});
}

}  // namespace baton::faults
