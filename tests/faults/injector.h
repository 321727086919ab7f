#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/faults/sites.h"

namespace baton::faults {

// Breaks things at random, mends them again, and prints each step. The seed makes the choices, but the
// members' own timing decides who is live when one is made.
class Injector {
 public:
  enum class ZooKeeperFaults : std::uint8_t { kOneAtATime, kOverlapping };

  Injector(Sites& sites, std::uint64_t seed, ZooKeeperFaults zookeeper_faults)
      : sites_(sites), random_(seed), zookeeper_faults_(zookeeper_faults) {}

  // Brings about one fault in healthy sites. Service must go on, or come back, while it lasts.
  void break_one(const test::Member& live);
  // Kills two of healthy east's three members at once, perhaps with their disks. Returns the third.
  test::Member& break_two();
  // Brings about several faults that overlap, and mends some of them on the way.
  void break_several();
  // Moves the service away from `live`'s site while nothing is broken. Returns the new live member.
  test::Member& switch_site(const test::Member& live);
  // Starts such a move, strikes in the middle of it, and goes on as break_several() does.
  void break_site_switchover(const test::Member& live);
  // Cuts the power to `live`'s site, perhaps after parting it from its standby, and promotes that. The lost
  // site then returns, and follows.
  void lose_site(const test::Member& live);
  // Runs `baton upgrade finish` at both ends of the gateway among several faults, and then until it has
  // worked.
  void raise_feature_level();
  void mend_all();

  [[nodiscard]] std::size_t pick(std::size_t choices) { return random_() % choices; }
  [[nodiscard]] std::uint64_t faults() const;
  [[nodiscard]] const std::map<std::string, std::uint64_t>& faults_by_kind() const { return counts_; }
  // How many site switchover commands ended in each way.
  [[nodiscard]] const std::map<std::string, std::uint64_t>& site_switchovers() const {
    return site_switchovers_;
  }

 private:
  struct Fault {
    std::string kind;
    std::string target;
    std::function<void()> mend;
  };

  // With `live`, the fault is the only one, and must leave a way to serve.
  void inject(const test::Member* live);
  void pause();
  void note(Fault fault);
  void mend(std::size_t index);
  [[nodiscard]] bool broken(const std::string& target) const;
  [[nodiscard]] bool ensemble_is_whole() const;
  const test::Group& choose_group();
  // Mostly the live one.
  test::Member& choose_member(const test::Group& group);

  void break_process(test::Member& member);
  // During an upgrade, the member may come back on the other release. Returns what to add to the fault's
  // kind.
  std::string change_release(test::Member& member);
  test::Member& kill_two(bool with_disks);
  void break_disk(test::Member& member, bool alone);
  void fill_disk(test::Member& member, bool alone);
  void cut_power(std::vector<test::Member*> members);
  void break_zookeeper(bool alone);
  void break_west_zookeeper();
  void cut(const test::Member* member, Beyond beyond);
  void start_site_switchover();
  void await_site_switchovers();

  Sites& sites_;
  std::mt19937_64 random_;
  ZooKeeperFaults zookeeper_faults_;
  std::vector<Fault> active_;
  std::vector<Cut> cuts_;
  std::map<std::string, std::uint64_t> counts_;
  std::list<test::Process> site_commands_;
  std::map<std::string, std::uint64_t> site_switchovers_;
};

// Prints a line, with the time as the members' logs give it.
void announce(const std::string& line);

}  // namespace baton::faults
