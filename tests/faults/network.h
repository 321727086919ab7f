#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/group.h"

namespace baton::faults {

// What a cut separates a member from.
enum class Beyond { kPeers, kZooKeeper, kOtherSite };
enum class Direction { kOut, kIn, kBoth };

struct Cut {
  const test::Member* member = nullptr;  // Null for kOtherSite, which cuts the whole remote site off.
  Beyond beyond = Beyond::kPeers;
  Direction direction = Direction::kBoth;

  bool operator==(const Cut&) const = default;
};

// Carries the traffic of members, but not that of clients. A cut is silent: nothing is closed or refused.
class Network {
 public:
  virtual ~Network() = default;

  // Replaces the cuts that are in force.
  virtual void set_cuts(const std::vector<Cut>& cuts) = 0;
};

// Moves this process, which must not have threads yet, into a new network namespace that has only loopback.
// Returns why that, or nftables there, does not work; else nothing.
std::string enter_own_network();

// Both come before the members start. The first needs enter_own_network(), the second proxied groups.
// Gateways reach the remote site through `entrance`.
std::unique_ptr<Network> firewalled_network(const std::vector<test::Group*>& groups, test::Proxy& entrance);
std::unique_ptr<Network> proxied_network(const std::vector<test::Group*>& groups, test::Proxy& entrance);

}  // namespace baton::faults
