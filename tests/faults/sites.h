#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "tests/faults/network.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/group.h"

namespace baton::faults {

// What a fault run tests: a pair with a spare, a pair at a remote site, a gateway from the first to the
// second, and a three-node ZooKeeper ensemble that both share.
class Sites {
 public:
  // With `firewalled`, enter_own_network() must have succeeded.
  Sites(bool firewalled, const std::string& zookeeper_class_path);

  // Starts everything, and returns once both groups are in sync.
  void start();
  // Returns once the remote site has all that the gateway was given.
  void wait_for_gateway();
  void save_logs(const std::filesystem::path& folder) const;

  const std::shared_ptr<test::ZooKeeper> zookeeper;
  test::Group local;
  test::Group remote;
  std::unique_ptr<test::Proxy> entrance;  // The load balancer before the remote pair.
  std::unique_ptr<Network> network;
  std::map<const test::Member*, test::FaultyDisk> disks;
};

}  // namespace baton::faults
