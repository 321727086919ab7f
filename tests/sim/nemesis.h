#pragma once

#include <cstddef>
#include <vector>

#include "tests/sim/group.h"

namespace baton::sim {

// Causes random faults at the given sites, and between them, for as long as it exists.
class Nemesis {
 public:
  Nemesis(Simulation& simulation, std::vector<Group*> groups);
  ~Nemesis();

 private:
  void keep_striking();
  void strike();
  void strike_member(Group& group);
  void go_on_upgrading(Group& group);
  void cut_between_sites();
  void command_site(Group& group);
  void lose_site(Group& group);
  Instant fault_end();
  void cut(Group& group, std::size_t from, std::size_t to, Instant until);
  void cut_off_zookeeper(Group& group, std::size_t member, Instant until);

  World& world_;
  const bool disasters_;
  Network& network_;
  const std::vector<Group*> groups_;
  const unsigned eagerness_;        // After how many steps of an advance or a grant in a hundred it strikes.
  const unsigned upgrade_percent_;  // How many of its strikes at level 1 are steps of an upgrade.
  Lifetime lifetime_;
};

}  // namespace baton::sim
