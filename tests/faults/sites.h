#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/faults/network.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/group.h"

namespace baton::faults {

enum class StandbySite { kNone, kPair, kStandalone };

struct Shape {
  std::uint64_t min_copies = 1;  // Of east.
  std::uint64_t io_threads = 0;  // Likewise.
  StandbySite standby = StandbySite::kNone;
  // The first release's program. If set, east is a pair, and all members start on that.
  std::filesystem::path upgrade_from;
  bool firewalled = false;  // If so, enter_own_network() must have succeeded.
};

// What a fault run tests: a group of three at site east, a pair at a remote site, a gateway from the first to
// the second, and a three-node ZooKeeper ensemble that both share. Site west, if the shape has it, starts as
// east's standby. As a pair it has a ZooKeeper server of its own.
class Sites {
 public:
  Sites(const Shape& wanted, const std::string& zookeeper_class_path);

  // Starts everything, and returns once it is whole.
  void start();
  // Makes the last-value queue and the divert.
  void define_level_2();
  // Runs a command through the member, again and again until it succeeds.
  static void command(const test::Member& member, const std::vector<std::string>& arguments);
  // Waits until one site serves with all its members in sync, and all members of the other stand by.
  // Returns the live member.
  test::Member& wait_until_whole();
  // Returns once the remote site has all that the gateway was given.
  void wait_for_gateway();
  // Waits for the standby site to get all that `live` has. Returns the entries that each member still lacks.
  [[nodiscard]] std::map<std::string, std::uint64_t> wait_for_standby(const test::Member& live) const;

  // Whether the feature level is still 1, so that each member may run either release.
  [[nodiscard]] bool upgrading() const { return upgrading_; }
  [[nodiscard]] bool runs_first_release(const test::Member& member) const { return old_.contains(&member); }
  // From the member's next start.
  void install(test::Member& member, bool first_release);
  // Restarts those that run the first release on this build, one at a time.
  void upgrade_the_rest();

  // Of east and west, which are those that clients know.
  [[nodiscard]] std::vector<test::Member*> members() const;
  [[nodiscard]] std::vector<Address> amqp_addresses() const;
  [[nodiscard]] const test::Group& site_of(const test::Member& member) const;
  [[nodiscard]] std::string name_of(const test::Group& site) const {
    return &site == &east ? "east" : "west";
  }

  // How often wait_until_whole() needed a switchover.
  [[nodiscard]] std::size_t probations_ended() const { return probations_ended_; }
  // A line for each member, with its state and reason.
  [[nodiscard]] std::string describe() const;
  void save_logs(const std::filesystem::path& folder) const;

  const Shape shape;
  const std::shared_ptr<test::ZooKeeper> zookeeper;
  test::Group east;
  test::Group west;  // Without members if there is no standby site.
  test::Group remote;
  std::unique_ptr<test::Proxy> entrance;  // The load balancer before the remote pair.
  std::unique_ptr<Network> network;
  std::map<const test::Member*, test::FaultyDisk> disks;

 private:
  void join_sites();
  void end_probation();
  [[nodiscard]] test::Member* live_if_whole() const;

  bool upgrading_ = !shape.upgrade_from.empty();
  std::set<const test::Member*> old_;
  std::size_t probations_ended_ = 0;
};

}  // namespace baton::faults
