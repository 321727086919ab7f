#include "tests/faults/network.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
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
  explicit FirewalledNetwork(Ends ends) : ends_(std::move(ends)) {
    for (const test::Group* group : ends_.groups) {
      for (std::size_t node = 0; node < group->zookeeper().size(); ++node)
        dialled_[Beyond::kZooKeeper].insert(group->zookeeper().address(node).port);
      for (test::Member* member : group->members()) {
        member->run_in_group(mark_of(*member));
        marks_ += marking_rule(mark_of(*member));
        dialled_[Beyond::kPeers].insert(member->member.port);
      }
    }
    // Only new connections are marked, so the marks must be in force before the members start.
    set_cuts({});
  }

  [[nodiscard]] Address address_between_sites(const test::Member& member) const override {
    return member.member;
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

  static std::string rules_between(const std::vector<test::Member*>& senders,
                                   const std::vector<test::Member*>& receivers) {
    std::string rules;
    for (const test::Member* sender : senders) {
      for (const test::Member* receiver : receivers) {
        rules += fmt::format("ct mark {} tcp dport {} drop\n", mark_of(*sender), receiver->member.port);
        rules += fmt::format("ct mark {} tcp sport {} drop\n", mark_of(*receiver), sender->member.port);
      }
    }
    return rules;
  }

  [[nodiscard]] std::string rules_for(const Cut& cut, bool outgoing) const {
    if (cut.beyond == Beyond::kOtherSite)
      return outgoing ? rules_between(ends_.east, ends_.west) : rules_between(ends_.west, ends_.east);
    std::string rules;
    if (cut.beyond != Beyond::kGateway)
      rules += fmt::format("ct mark {} tcp {} {{ {} }} drop\n", mark_of(*cut.member),
                           outgoing ? "dport" : "sport", fmt::join(dialled_.at(cut.beyond), ", "));
    if (cut.beyond != Beyond::kZooKeeper)
      rules +=
          fmt::format("tcp {} {} drop\n", outgoing ? "sport" : "dport",
                      (cut.beyond == Beyond::kPeers ? cut.member->member : ends_.entrance.address()).port);
    return rules;
  }

  Ends ends_;
  std::string marks_;
  std::map<Beyond, std::set<std::uint16_t>> dialled_;
};

// A proxy cannot tell who dialled it, so a cut from the peers also parts those from each other.
class ProxiedNetwork final : public Network {
 public:
  explicit ProxiedNetwork(Ends ends) : ends_(std::move(ends)) {
    for (const test::Group* group : ends_.groups) {
      for (const test::Member* member : group->members()) groups_[member] = group;
    }
    if (ends_.west.empty()) return;
    for (const auto* site : {&ends_.east, &ends_.west})
      for (const test::Member* member : *site) between_sites_.try_emplace(member, member->member);
  }

  [[nodiscard]] Address address_between_sites(const test::Member& member) const override {
    return between_sites_.at(&member).address();
  }

  void set_cuts(const std::vector<Cut>& cuts) override {
    for (test::Proxy* proxy : std::exchange(stalled_, {})) proxy->heal();
    for (const Cut& cut : cuts) {
      if (cut.beyond == Beyond::kGateway) {
        stall(ends_.entrance, cut.direction, /*member_dials=*/false);
        continue;
      }
      if (cut.beyond == Beyond::kOtherSite) {
        for (const test::Member* member : ends_.east)
          stall(between_sites_.at(member), cut.direction, /*member_dials=*/false);
        for (const test::Member* member : ends_.west)
          stall(between_sites_.at(member), cut.direction, /*member_dials=*/true);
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

  Ends ends_;
  std::map<const test::Member*, test::Proxy> between_sites_;
  std::map<const test::Member*, const test::Group*> groups_;
  std::vector<test::Proxy*> stalled_;
};

}  // namespace

std::string enter_own_network() {
  if (geteuid() != 0) return "not root";
  // A container's root may be able to make a namespace, and yet not to bring up its loopback.
  if (prctl(PR_CAPBSET_READ, CAP_NET_ADMIN) != 1) return "no CAP_NET_ADMIN";
  if (unshare(CLONE_NEWNET) != 0) return "no network namespace: " + std::generic_category().message(errno);
  ifreq loopback{.ifr_ifrn = {.ifrn_name = "lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
  const int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const int result = ioctl(control, SIOCSIFFLAGS, &loopback);
  close(control);
  if (result != 0) throw Error("cannot bring up loopback in the new network namespace");
  const test::Outcome loaded = load_rules(marking_rule(1), "");
  return loaded.status == 0 ? "" : fmt::format("nft ended with {} {}", loaded.status, loaded.err);
}

std::unique_ptr<Network> firewalled_network(const Ends& ends) {
  return std::make_unique<FirewalledNetwork>(ends);
}

std::unique_ptr<Network> proxied_network(const Ends& ends) { return std::make_unique<ProxiedNetwork>(ends); }

}  // namespace baton::faults
