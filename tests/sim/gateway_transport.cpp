#include "tests/sim/gateway_transport.h"

#include <algorithm>
#include <utility>

#include "replication/gateway/dispatcher_proxy.h"

namespace baton::sim {
namespace {

// Tasks that are posted to it keep their order, but fall behind those of the broker's loop.
class SimulatedThread final : public gateway::DispatcherThread, public Scheduler {
 public:
  SimulatedThread(World& world, Process& process, std::unique_ptr<net::Dialer> dialer)
      : world_(world), process_(process), dialer_(std::move(dialer)) {}

  Scheduler& loop() override { return *this; }
  gateway::Dispatcher& dispatcher() override { return dispatcher_; }

  [[nodiscard]] Instant now() const override { return process_.now(); }
  [[nodiscard]] WallTime wall_time() const override { return process_.wall_time(); }
  void post(Task task) override {
    last_task_at_ = std::max(last_task_at_, world_.within(world_.chance(5) ? 20ms : 1ms));
    process_.at(last_task_at_, lifetime_.guard(std::move(task)));
  }
  [[nodiscard]] Handle after(Duration delay, Task task) override {
    return process_.after(delay, std::move(task));
  }

 private:
  World& world_;
  Process& process_;
  std::unique_ptr<net::Dialer> dialer_;
  gateway::LinkDispatcher dispatcher_{*this, *dialer_};
  Instant last_task_at_;
  Lifetime lifetime_;
};

}  // namespace

bool GatewayTransport::listen(Accept accept) {
  network_.host(host_).accept_gateway = std::move(accept);
  return true;
}

std::unique_ptr<gateway::Dispatcher> GatewayTransport::make_dispatcher() {
  Process& process = *network_.host(host_).process;
  return std::make_unique<gateway::DispatcherProxy>(
      process, std::make_unique<SimulatedThread>(world_, process, network_.dialer(host_)));
}

}  // namespace baton::sim
