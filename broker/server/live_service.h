#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "base/worker.h"
#include "broker/access/user_directory.h"
#include "broker/admin/metrics_text.h"
#include "broker/admin/queue_watch.h"
#include "broker/amqp/server.h"
#include "broker/core/server.h"
#include "broker/definitions/applier.h"
#include "broker/gateway/gateways.h"
#include "broker/server/client_ports.h"
#include "config/settings.h"
#include "member/service.h"
#include "net/event_loop.h"

namespace baton {

// The queues, their clients and the gateways, for as long as this member is live.
class LiveService final : public Service {
 public:
  // Takes the client and gateway ports, or throws an Error.
  LiveService(net::EventLoop& loop, const config::Settings& settings, const Certificates& certificates,
              UserDirectory& users, definitions::StoredAccounts& accounts,
              std::function<net::Identity()> identity, std::function<const JournalState&()> journal,
              std::shared_ptr<net::LinkCounters> link_counters);

  void check(Tables& tables, Done done) override;
  void start(Store& store, Task serving, std::function<void(const std::string&)> failed) override;
  void raise_feature_level(FeatureLevel level) override;
  void stop_deliveries() override { queues_->stop_deliveries(); }
  [[nodiscard]] bool has_unsettled() const override { return queues_->has_unsettled(); }
  void set_group(const message::GroupReport& group) override;
  void set_successor(const message::FollowerReport& successor) override;
  void quiesce() override;
  void stop() override;

  // From the end of start() until quiesce() or stop().
  [[nodiscard]] bool serving() const { return serving_; }
  // As admin::GroupView's. Only while serving().
  void confirm_serving(std::function<void(bool)> done);
  // Only while serving().
  [[nodiscard]] queues::Queues& queues();
  [[nodiscard]] const admin::QueueWatch& queue_watch() const { return queue_watch_.value(); }
  [[nodiscard]] session::Clients& clients() { return clients_.value(); }
  [[nodiscard]] gateway::Gateways& gateways() { return gateways_; }

  [[nodiscard]] definitions::Applier& applier() { return applier_.value(); }

  [[nodiscard]] const net::LinkOptions& gateway_links() const { return gateway_links_; }

  // After the settings have been replaced.
  void apply_settings();
  // After the users have been replaced.
  void review_access();

  void write_metrics(admin::MetricsText& out) const;

 private:
  void off_loop(Task work, Task done);
  void start_accounts(Store& store, const Task& serving,
                      const std::function<void(const std::string&)>& failed);
  void start_core(Store& store);
  void listen(Store& store, const Task& serving, const std::function<void(const std::string&)>& failed);
  void stop_taking_work();

  net::EventLoop& loop_;
  const config::Settings& settings_;
  definitions::StoredAccounts& accounts_;
  ListenerAccess amqp_access_;
  ListenerAccess core_access_;
  ClientPorts ports_;
  std::optional<Worker>
      worker_;  // For large Core messages, and definitions. Started when it is first needed.
  std::unique_ptr<queues::Queues> queues_;
  std::optional<admin::QueueWatch> queue_watch_;
  std::optional<session::Clients> clients_;
  std::unique_ptr<amqp::Server> amqp_;
  std::unique_ptr<core::Server> core_;
  const net::LinkOptions gateway_links_;  // For dialling.
  gateway::Gateways gateways_;
  std::optional<definitions::Applier> applier_;
  std::list<std::function<void(bool)>> confirmations_;
  bool serving_ = false;
  Lifetime while_serving_;  // Renewed each time the member stops serving.
};

}  // namespace baton
