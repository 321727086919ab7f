#include "tests/faults/network.h"

#include <fmt/format.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace baton::faults {
namespace {

// Only ever called inside the namespace, so the machine's own rules are out of reach.
test::Outcome load_rules(const std::string& marks, const std::string& drops) {
  return test::run({.arguments = {"nft", "-f", "-"},
                    .input = fmt::format(R"(table ip faults
delete table ip faults
table ip faults {{
  chain dial {{
    type filter hook output priority 0
    {}
  }}
  chain cut {{
    type filter hook input priority 0
    {}
  }}
}}
)",
                                         marks, drops)});
}

// Marks each connection with the group ID of the process that dialled.
std::string marking_rule(gid_t group) {
  return fmt::format("ct state new meta skgid {0} ct mark set {0}\n", group);
}

class FirewalledNetwork final : public Network {
 public:
  FirewalledNetwork(const std::vector<test::Group*>& groups, Address entrance)
      : entrance_(std::move(entrance)) {
    for (const test::Group* group : groups) {
      for (std::size_t node = 0; node < group->zookeeper().size(); ++node)
        dialled_[Beyond::kZooKeeper].insert(group->zookeeper().address(node).port);
      for (test::Member* member : group->members()) {
        member->run_in_group(mark_of(*member));
        marks_ += marking_rule(mark_of(*member));
        dialled_[Beyond::kPeers].insert(member->member.port);
      }
    }
  }

  void set_cuts(const std::vector<Cut>& cuts) override {
    std::string rules;
    for (const Cut& cut : cuts) {
      if (cut.direction != Direction::kIn) rules += rules_for(cut, /*outgoing=*/true);
      if (cut.direction != Direction::kOut) rules += rules_for(cut, /*outgoing=*/false);
    }
    if (const auto loaded = load_rules(marks_, rules); loaded.status != 0)
      throw Error("nft failed: {}", loaded.err);
  }

 private:
  // Any number that no other member has.
  static gid_t mark_of(const test::Member& member) { return member.member.port; }

  [[nodiscard]] std::string rules_for(const Cut& cut, bool outgoing) const {
    std::string rules;
    if (cut.beyond != Beyond::kOtherSite)
      rules += fmt::format("ct mark {} tcp {} {{ {} }} drop\n", mark_of(*cut.member),
                           outgoing ? "dport" : "sport", fmt::join(dialled_.at(cut.beyond), ", "));
    if (cut.beyond != Beyond::kZooKeeper)
      rules += fmt::format("tcp {} {} drop\n", outgoing ? "sport" : "dport",
                           (cut.beyond == Beyond::kPeers ? cut.member->member : entrance_).port);
    return rules;
  }

  Address entrance_;
  std::string marks_;
  std::map<Beyond, std::set<std::uint16_t>> dialled_;
};

// A proxy cannot tell who dialled it, so a cut from the peers also parts those from each other.
class ProxiedNetwork final : public Network {
 public:
  ProxiedNetwork(const std::vector<test::Group*>& groups, test::Proxy& entrance) : entrance_(entrance) {
    for (const test::Group* group : groups) {
      for (const test::Member* member : group->members()) groups_[member] = group;
    }
  }

  void set_cuts(const std::vector<Cut>& cuts) override {
    for (test::Proxy* proxy : std::exchange(stalled_, {})) proxy->heal();
    for (const Cut& cut : cuts) {
      if (cut.beyond == Beyond::kOtherSite) {
        stall(entrance_, cut.direction, /*member_dials=*/false);
        continue;
      }
      const test::Group* group = groups_.at(cut.member);
      for (std::size_t node = 0; cut.beyond == Beyond::kZooKeeper && node < group->zookeeper().size(); ++node)
        stall(group->zookeeper_proxy(*cut.member, node), cut.direction, /*member_dials=*/true);
      if (cut.beyond != Beyond::kPeers) continue;
      for (const test::Member* listener : group->members())
        stall(group->member_proxy(*listener), cut.direction, listener != cut.member);
    }
  }

 private:
  void stall(test::Proxy& proxy, Direction direction, bool member_dials) {
    using enum test::Way;
    const bool to_target = (direction == Direction::kOut) == member_dials;
    proxy.stall(direction == Direction::kBoth ? kBoth : (to_target ? kToTarget : kFromTarget));
    stalled_.push_back(&proxy);
  }

  test::Proxy& entrance_;
  std::map<const test::Member*, const test::Group*> groups_;
  std::vector<test::Proxy*> stalled_;
};

}  // namespace

std::string enter_own_network() {
  if (geteuid() != 0) return "not root";
  if (unshare(CLONE_NEWNET) != 0) return "no network namespace: " + std::generic_category().message(errno);
  ifreq loopback{.ifr_ifrn = {.ifrn_name = "lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
  const int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const int result = ioctl(control, SIOCSIFFLAGS, &loopback);
  close(control);
  if (result != 0) throw Error("cannot bring up loopback in the new network namespace");
  const test::Outcome loaded = load_rules(marking_rule(1), "");
  return loaded.status == 0 ? "" : fmt::format("nft ended with {} {}", loaded.status, loaded.err);
}

std::unique_ptr<Network> firewalled_network(const std::vector<test::Group*>& groups, test::Proxy& entrance) {
  return std::make_unique<FirewalledNetwork>(groups, entrance.address());
}

std::unique_ptr<Network> proxied_network(const std::vector<test::Group*>& groups, test::Proxy& entrance) {
  return std::make_unique<ProxiedNetwork>(groups, entrance);
}

}  // namespace baton::faults
