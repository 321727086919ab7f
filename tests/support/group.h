#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/member.h"
#include "tests/support/proxy.h"
#include "tests/support/zookeeper.h"

namespace baton::test {

struct GroupOptions {
  std::string name = "orders";
  // Puts a Proxy before each member's member port, and between each member and each ZooKeeper node.
  bool proxied = false;
  // Long enough that a loaded machine causes no failover. A test that waits for one shortens them.
  Duration session_timeout = 10s;
  Duration failure_timeout = 10s;
  // Unlike the product's default, so that the role stays where a test put it.
  bool failback = false;
  // Shared with other groups, or an ensemble. Without it the group starts a standalone server.
  std::shared_ptr<ZooKeeper> zookeeper;
};

// Members that are set up to form a group. None is started.
class Group {
 public:
  explicit Group(GroupOptions options = {});

  // Makes it a peer of the others from their next start. A primary's first start waits for all its peers.
  Member& add(const std::string& name, const std::string& role = "backup");

  [[nodiscard]] ZooKeeper& zookeeper() const { return *options_.zookeeper; }
  [[nodiscard]] std::vector<Member*> members() const;
  [[nodiscard]] std::vector<Address> amqp_addresses() const;
  // For --url.
  [[nodiscard]] std::string urls() const;

  // Waits until one member serves and another is in sync with it, and returns the one that serves.
  Member& wait_until_in_sync();

  // The rest needs `proxied`. A follower dials, so replication runs through the live member's proxy, and
  // entries go Way::kFromTarget.
  [[nodiscard]] Proxy& member_proxy(const Member& member) const;
  [[nodiscard]] Proxy& zookeeper_proxy(const Member& member, std::size_t node = 0) const;
  void cut_links();
  void stall_links();
  void heal_links();

 private:
  struct Seat {
    std::unique_ptr<Proxy> member_proxy;
    std::vector<std::unique_ptr<Proxy>> zookeeper_proxies;
    std::unique_ptr<Member> member;
  };

  [[nodiscard]] const Seat& seat_of(const Member& member) const;

  GroupOptions options_;
  std::vector<Seat> seats_;
};

// A primary and a backup.
class Pair : public Group {
 public:
  explicit Pair(GroupOptions options = {})
      : Group(std::move(options)), a(add("a", "primary")), b(add("b", "backup")) {}

  // Starts both, and returns once `a` serves and `b` is in sync.
  void start();

  Member& a;
  Member& b;
};

}  // namespace baton::test
