#pragma once

#include <cstddef>
#include <memory>

#include "replication/gateway/transport.h"
#include "tests/sim/network.h"

namespace baton::sim {

// A member's gateway port and dispatcher threads, on the simulated network and clock.
class GatewayTransport final : public gateway::Transport {
 public:
  GatewayTransport(World& world, Network& network, std::size_t host)
      : world_(world), network_(network), host_(host) {}

  [[nodiscard]] net::Identity identity() const override { return network_.host(host_).identity(); }
  [[nodiscard]] bool has_secret() const override { return true; }
  bool listen(Accept accept) override;
  void stop_listening() override { network_.host(host_).accept_gateway = nullptr; }
  std::unique_ptr<gateway::Dispatcher> make_dispatcher() override;

 private:
  World& world_;
  Network& network_;
  std::size_t host_;
};

}  // namespace baton::sim
