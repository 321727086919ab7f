#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/group.h"

namespace baton::faults {

// What a cut separates a member from.
enum class Beyond { kPeers, kZooKeeper, kGateway, kOtherSite };
enum class Direction { kOut, kIn, kBoth };

struct Cut {
  // Null for kGateway, which cuts the whole remote site off, and for kOtherSite, which cuts east from west.
  const test::Member* member = nullptr;
  Beyond beyond = Beyond::kPeers;
  Direction direction = Direction::kBoth;

  bool operator==(const Cut&) const = default;
};

// What a network connects.
struct Ends {
  std::vector<test::Group*> groups;
  std::vector<test::Member*> east;
  std::vector<test::Member*> west;  // Empty without a standby site.
  test::Proxy& entrance;            // Gateways reach the remote site through it.
};

// Carries the traffic of members, but not that of clients. A cut is silent: nothing is closed or refused.
class Network {
 public:
  virtual ~Network() = default;

  // Where the other site reaches a member of east or west.
  [[nodiscard]] virtual Address address_between_sites(const test::Member& member) const = 0;
  // Replaces the cuts that are in force.
  virtual void set_cuts(const std::vector<Cut>& cuts) = 0;
};

// Moves this process, which must not have threads yet, into a new network namespace that has only loopback.
// Returns why that, or nftables there, does not work; else nothing.
std::string enter_own_network();

// Both come before the members start. The first needs enter_own_network(), the second proxied groups.
std::unique_ptr<Network> firewalled_network(const Ends& ends);
std::unique_ptr<Network> proxied_network(const Ends& ends);

}  // namespace baton::faults
