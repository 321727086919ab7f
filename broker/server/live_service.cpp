#include "broker/server/live_service.h"

#include <utility>

#include "base/assert.h"
#include "broker/admin/gateway_metrics.h"
#include "broker/admin/metrics.h"
#include "broker/message/payload.h"
#include "broker/queues/format_check.h"

namespace baton {

LiveService::LiveService(net::EventLoop& loop, const config::Settings& settings,
                         const Certificates& certificates, UserDirectory& users,
                         std::function<net::Identity()> identity,
                         std::function<const JournalState&()> journal,
                         std::shared_ptr<net::LinkCounters> link_counters)
    : loop_(loop),
      settings_(settings),
      access_(users, settings.security.anonymous_amqp),
      gateways_(loop, {settings.listen.gateway,
                       {std::move(identity), settings.gateway.secret, certificates.gateway_listener,
                        std::move(link_counters)},
                       certificates.gateway_dialer,
                       std::move(journal)}) {
  if (settings.listen.amqp) listener_.emplace(loop, *settings.listen.amqp, certificates.amqp_listener);
}

void LiveService::check(Tables& tables, Done done) { queues::check_format(tables, std::move(done)); }

void LiveService::start(Store& store, Task serving, std::function<void(const std::string&)> failed) {
  queues_ = std::make_unique<queues::Queues>(
      loop_, store, settings_.broker, compile_selector, while_serving_.guard([this, &store, serving, failed] {
        gateways_.start(store, *queues_, [this, serving, failed] { listen(serving, failed); }, failed);
      }),
      failed);
}

void LiveService::listen(const Task& serving, const std::function<void(const std::string&)>& failed) {
  clients_.emplace(loop_, *queues_, settings_.broker.limits);
  server_ = std::make_unique<amqp::Server>(*clients_, access_, settings_.name);
  try {
    if (listener_)
      listener_->listen([this](std::unique_ptr<net::Stream> stream) { server_->accept(std::move(stream)); });
  } catch (const Error& error) {
    return failed(error.what());
  }
  serving_ = true;
  serving();
}

void LiveService::stop_taking_work() {
  serving_ = false;
  while_serving_.renew();
  if (listener_) listener_->stop_listening();
  gateways_.stop();
  for (auto& done : std::exchange(confirmations_, {}))
    loop_.post([refuse = std::move(done)] { refuse(false); });
}

void LiveService::raise_feature_level(FeatureLevel level) { queues().raise_feature_level(level); }

void LiveService::quiesce() {
  stop_taking_work();
  // Until the queues are loaded nothing has been taken, and they take no call.
  if (!server_) return queues_.reset();
  server_->quiesce();
  queues_->quiesce();
}

void LiveService::stop() {
  stop_taking_work();
  server_.reset();
  clients_.reset();
  queues_.reset();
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

void LiveService::review_access() {
  if (serving_) clients_->review_access();
}

void LiveService::write_metrics(admin::MetricsText& out) const {
  if (!serving_) return;
  admin::write_queue_metrics(out, *queues_);
  admin::write_client_metrics(out, clients_->statistics());
  admin::write_gateway_metrics(out, gateways_);
}

}  // namespace baton
