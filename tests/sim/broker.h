#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "broker/gateway/gateways.h"
#include "broker/session/clients.h"
#include "member/service.h"
#include "tests/sim/simulation.h"

namespace baton::sim {

class Connection;

// Runs the real queues, session layer and gateways while a member is live, as LiveService does in the
// product. Simulated connections take the place of AMQP.
class Broker final : public Service {
 public:
  struct Options {
    std::size_t site = 0;
    std::size_t host = 0;  // On the network.
    config::BrokerSettings settings;
    // Hears of each Progress that clients may act on, before the queues do.
    std::function<void(Server, const Progress&)> on_progress;
  };

  Broker(Simulation& simulation, Process& process, const Log& log, Options options);
  ~Broker() override;

  void check(Tables& tables, Done done) override;
  void start(Store& store, Task serving, std::function<void(const std::string&)> failed) override;
  void raise_feature_level(FeatureLevel level) override { queues_->raise_feature_level(level); }
  void stop_deliveries() override { queues_->stop_deliveries(); }
  [[nodiscard]] bool has_unsettled() const override { return queues_->has_unsettled(); }
  void quiesce() override;
  void stop() override;

  [[nodiscard]] bool serving() const { return serving_; }
  // The member has lost its backup, and has not advanced yet.
  [[nodiscard]] bool paused() const;
  [[nodiscard]] Process& process() const { return process_; }

  // The rest only while serving().
  [[nodiscard]] Server server() const { return server_; }
  queues::Queues& queues() { return *queues_; }
  gateway::Gateways& gateways() { return gateways_; }
  session::Clients& clients() { return *clients_; }
  // The connection lasts until it has closed or the broker stops.
  std::weak_ptr<Connection> connect();

  unsigned failing_starts_percent = 0;
  Duration loading_time{};
  std::string check_failure;

 private:
  class WatchedStore;

  void on_loaded(const Task& serving, const std::function<void(const std::string&)>& failed);
  void stop_taking_work();

  Simulation& simulation_;
  Process& process_;
  const Log& log_;
  const Options options_;
  Server server_;
  std::unique_ptr<WatchedStore> store_;
  std::unique_ptr<queues::Queues> queues_;
  std::unique_ptr<session::Clients> clients_;
  std::list<std::shared_ptr<Connection>> connections_;
  gateway::Gateways gateways_;
  bool serving_ = false;
  Handle loading_;
  Lifetime starting_;
};

}  // namespace baton::sim
