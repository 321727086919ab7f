#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "net/link.h"
#include "tests/sim/world.h"

namespace baton::sim {

// TCP between the members of all sites. A member's port is its number plus one. Bytes that are sent over a
// cut link wait until the cut ends.
class Network {
 public:
  struct Host {
    std::shared_ptr<Process> process;
    std::function<net::Identity()> identity;
    std::function<void(std::unique_ptr<net::Link>)> accept;
    std::function<void(std::unique_ptr<net::Link>)> accept_gateway;  // Null while it does not listen.
  };

  explicit Network(World& world) : world_(world) {}

  void attach(std::size_t member, Host host) { hosts_[member] = std::move(host); }
  void detach(std::size_t member) { hosts_.erase(member); }
  Host& host(std::size_t member) { return hosts_.at(member); }
  // Gateways that dial `port` reach one of `members`, as through a load balancer.
  void balance(std::uint16_t port, std::vector<std::size_t> members) {
    balancers_[port] = std::move(members);
  }
  [[nodiscard]] std::unique_ptr<net::Dialer> dialer(std::size_t member);

  void cut(std::size_t from, std::size_t to, Instant until) { cuts_[{from, to}] = until; }
  // Breaks a member's connections. Each end finds out in its own time.
  void reset(std::size_t member);
  void heal() { cuts_.clear(); }

 private:
  class SimulatedDialer;
  class SimulatedLink;
  struct End;

  [[nodiscard]] bool is_cut(std::size_t from, std::size_t to) const;
  std::size_t choose_behind(std::uint16_t port);
  void connect(std::size_t from, std::uint16_t port, const net::Expectation& expected,
               const std::function<void(net::DialResult)>& done);
  void carry(const std::shared_ptr<End>& to);

  World& world_;
  std::map<std::size_t, Host> hosts_;
  std::map<std::pair<std::size_t, std::size_t>, Instant> cuts_;
  std::map<std::uint16_t, std::vector<std::size_t>> balancers_;
  std::vector<std::weak_ptr<End>> ends_;
};

}  // namespace baton::sim
