#include "broker/admin/gateway_metrics.h"

#include <algorithm>
#include <functional>

#include "base/time.h"
#include "broker/gateway/gateways.h"

namespace baton::admin {

void write_gateway_metrics(MetricsText& out, const gateway::Gateways& gateways) {
  const std::vector<gateway::GatewayStatus> all = gateways.list();
  const auto each = [&all](MetricsText& family, const auto& figure) {
    for (const gateway::GatewayStatus& one : all)
      family.sample(std::invoke(figure, one), {{"gateway", one.record.settings.name}});
  };
  each(out.gauge("gateway_backlog", "Messages that the receiver has not acknowledged yet."),
       &gateway::GatewayStatus::backlog);
  each(out.gauge("gateway_backlog_bytes", "The size of those messages."),
       &gateway::GatewayStatus::backlog_bytes);
  each(out.gauge("gateway_oldest_age_seconds", "The age of the oldest message in the backlog."),
       [](const gateway::GatewayStatus& one) { return in_seconds(one.oldest_age); });
  each(out.gauge("gateway_full", "Whether the backlog holds producers back."), &gateway::GatewayStatus::full);
  each(out.gauge("gateway_paused", "Whether the sender is paused."),
       [](const gateway::GatewayStatus& one) { return one.record.paused; });
  each(out.gauge("gateway_dispatchers", "The sender's threads."),
       [](const gateway::GatewayStatus& one) { return one.sender.dispatchers.size(); });
  each(out.gauge("gateway_dispatchers_connected", "Those that have reached their receiver."),
       [](const gateway::GatewayStatus& one) {
         return std::ranges::count_if(one.sender.dispatchers, [](const gateway::DispatcherStatus& it) {
           return it.state.receiver.has_value();
         });
       });
  each(out.counter("gateway_sent_total", "Messages that the receiver acknowledged."),
       [](const gateway::GatewayStatus& one) { return one.sender.sent; });
  each(out.counter("gateway_parked_total", "Messages that the receiver parked."),
       [](const gateway::GatewayStatus& one) { return one.sender.undelivered.parked.count; });
  each(
      out.counter("gateway_unrouted_total", "Messages to a topic that no subscription took at the receiver."),
      [](const gateway::GatewayStatus& one) { return one.sender.undelivered.unrouted.count; });

  const gateway::ReceiverCounters counters = gateways.receiver().counters;
  out.counter("gateway_receiver_received_total", "Messages from other sites.").sample(counters.received);
  out.counter("gateway_receiver_repeats_total", "Messages dropped because they had come before.")
      .sample(counters.repeats);
  out.counter("gateway_receiver_parked_total", "Messages from other sites that were parked.")
      .sample(counters.undelivered.parked.count);
  out.counter("gateway_receiver_unrouted_total",
              "Messages from other sites to a topic that no subscription took.")
      .sample(counters.undelivered.unrouted.count);
}

}  // namespace baton::admin
