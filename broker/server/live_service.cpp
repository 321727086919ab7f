#include "broker/server/live_service.h"

#include <utility>

#include "base/assert.h"
#include "base/log.h"
#include "broker/admin/gateway_metrics.h"
#include "broker/admin/metrics.h"
#include "broker/admin/transaction_routes.h"
#include "broker/message/payload.h"
#include "broker/queues/format_check.h"
#include "broker/server/first_definitions.h"
#include "broker/server/other_members.h"

namespace baton {

LiveService::LiveService(net::EventLoop& loop, const config::Settings& settings,
                         const Certificates& certificates, UserDirectory& users,
                         definitions::StoredAccounts& accounts, std::function<net::Identity()> identity,
                         std::function<const JournalState&()> journal,
                         std::shared_ptr<net::LinkCounters> link_counters)
    : loop_(loop),
      settings_(settings),
      accounts_(accounts),
      amqp_access_(users, settings.security.anonymous_amqp),
      core_access_(users, settings.security.anonymous_core),
      ports_(loop, settings, certificates),
      gateway_links_{identity, std::make_shared<net::LinkSecrets>(settings.gateway.secrets()),
                     certificates.gateway_dialer, link_counters},
      gateways_(loop, {settings.listen.gateway,
                       {std::move(identity), gateway_links_.secrets, certificates.gateway_listener,
                        std::move(link_counters)},
                       certificates.gateway_dialer,
                       std::move(journal)}) {}

void LiveService::check(Tables& tables, Done done) { queues::check_format(tables, std::move(done)); }

void LiveService::start(Store& store, Task serving, std::function<void(const std::string&)> failed) {
  queues_ = std::make_unique<queues::Queues>(
      loop_, store, settings_.broker, compile_selector, while_serving_.guard([this, &store, serving, failed] {
        gateways_.start(
            store, *queues_, [this, &store, serving, failed] { start_accounts(store, serving, failed); },
            failed);
      }),
      failed);
}

void LiveService::off_loop(Task work, Task done) {
  if (!worker_) worker_.emplace("convert");
  worker_->post(
      [&loop = loop_, work = std::move(work), done = while_serving_.guard(std::move(done))]() mutable {
        work();
        loop.post(std::move(done));
      });
}

void LiveService::start_accounts(Store& store, const Task& serving,
                                 const std::function<void(const std::string&)>& failed) {
  const Task ready = while_serving_.guard([this, &store, serving, failed] {
    applier_.emplace(*queues_, gateways_, accounts_, std::bind_front(&LiveService::off_loop, this));
    apply_first_definitions(settings_.definitions_file, store.tables(), *queues_, *applier_, while_serving_,
                            [this, &store, serving, failed] { listen(store, serving, failed); });
  });
  accounts_.start(store.tables(), *queues_, ready, while_serving_.guard(failed));
}

void LiveService::start_core(Store& store) {
  std::optional<core::Connector> self;
  if (settings_.ha && !settings_.ha->standalone() && settings_.advertise.core)
    self = {settings_.name, *settings_.advertise.core};
  core_ = std::make_unique<core::Server>(
      *clients_, core_access_,
      core::Host{settings_.broker.core, std::bind_front(&LiveService::off_loop, this),
                 [&store] { return store.tables().disk_space(); }},
      core::Topology(store.journal_id().text(), self, settings_.tls.core.has_value(), loop_.wall_time()));
}

void LiveService::listen(Store& store, const Task& serving,
                         const std::function<void(const std::string&)>& failed) {
  clients_.emplace(loop_, *queues_, settings_.broker.limits);
  apply_settings();  // They may have changed while the queues were loading.
  amqp_ = std::make_unique<amqp::Server>(*clients_, amqp_access_, settings_.name);
  start_core(store);
  try {
    ports_.listen(std::bind_front(&amqp::Server::accept, amqp_.get()),
                  std::bind_front(&core::Server::accept, core_.get()));
  } catch (const Error& error) {
    return failed(error.what());
  }
  if (const std::size_t count = queues_->preparing().list().size(); count > 0)
    log::info("{} XA transactions wait for their managers. `baton transaction list` shows them", count);
  queue_watch_.emplace(loop_, *queues_);
  serving_ = true;
  serving();
}

void LiveService::stop_taking_work() {
  serving_ = false;
  while_serving_.renew();
  queue_watch_.reset();
  ports_.stop_listening();
  gateways_.stop();
  for (auto& done : std::exchange(confirmations_, {}))
    loop_.post([refuse = std::move(done)] { refuse(false); });
}

void LiveService::raise_feature_level(FeatureLevel level) {
  queues().raise_feature_level(level);
  accounts_.note_file();
}

void LiveService::set_group(const message::GroupReport& group) {
  if (!serving_) return;
  amqp_->set_other_members(other_amqp_addresses(settings_, group));
  core_->set_backup(group.backups.empty() ? std::nullopt : core_connector_of(group.backups.front()));
}

void LiveService::set_successor(const message::FollowerReport& successor) {
  if (core_) core_->set_successor(core_connector_of(successor));
}

void LiveService::quiesce() {
  stop_taking_work();
  // Until the queues are loaded nothing has been taken, and they take no call.
  if (!amqp_) return stop();
  amqp_->quiesce();
  core_->quiesce();
  queues_->quiesce();
}

void LiveService::stop() {
  stop_taking_work();
  amqp_.reset();
  core_.reset();
  clients_.reset();
  accounts_.stop();
  queues_.reset();
  applier_.reset();
}

queues::Queues& LiveService::queues() {
  BATON_ASSERT(serving_);
  return *queues_;
}

void LiveService::confirm_serving(std::function<void(bool)> done) {
  const auto waiting = confirmations_.insert(confirmations_.end(), std::move(done));
  queues().backlogs().write({}, while_serving_.guard([this, waiting] {
    const auto confirm = std::move(*waiting);
    confirmations_.erase(waiting);
    confirm(true);
  }));
}

void LiveService::apply_settings() {
  gateway_links_.secrets->replace(settings_.gateway.secrets());
  if (!clients_) return;
  queues_->change_settings(settings_.broker);
  clients_->change_limits(settings_.broker.limits);
  clients_->logs_connections = settings_.log.connections;
}

void LiveService::review_access() {
  if (serving_) clients_->review_access();
}

void LiveService::write_metrics(admin::MetricsText& out) const {
  if (!serving_) return;
  admin::write_queue_metrics(out, *queues_);
  admin::write_client_metrics(out, clients_->statistics());
  admin::write_transaction_metrics(out, queues_->preparing().list(), loop_.wall_time());
  admin::write_gateway_metrics(out, gateways_);
}

}  // namespace baton
