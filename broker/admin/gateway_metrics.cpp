#include "broker/admin/gateway_metrics.h"

#include <algorithm>
#include <functional>

#include "broker/admin/json.h"
#include "broker/gateway/gateways.h"

namespace baton::gateway {

void write_gateway_metrics(admin::MetricsText& out, const Gateways& gateways) {
  const std::vector<GatewayStatus> all = gateways.list();
  const auto each = [&all](admin::MetricsText& family, const auto& figure) {
    for (const GatewayStatus& one : all)
      family.sample(std::invoke(figure, one), {{"gateway", one.record.settings.name}});
  };
  each(out.gauge("gateway_backlog", "Messages that the receiver has not acknowledged yet."),
       &GatewayStatus::backlog);
  each(out.gauge("gateway_backlog_bytes", "The size of those messages."), &GatewayStatus::backlog_bytes);
  each(out.gauge("gateway_oldest_age_seconds", "The age of the oldest message in the backlog."),
       [](const GatewayStatus& one) { return in_seconds(one.oldest_age); });
  each(out.gauge("gateway_full", "Whether the backlog holds producers back."), &GatewayStatus::full);
  each(out.gauge("gateway_paused", "Whether the sender is paused."),
       [](const GatewayStatus& one) { return one.record.paused; });
  each(out.gauge("gateway_dispatchers", "The sender's threads."),
       [](const GatewayStatus& one) { return one.sender.dispatchers.size(); });
  each(out.gauge("gateway_dispatchers_connected", "Those that have reached their receiver."),
       [](const GatewayStatus& one) {
         return std::ranges::count_if(one.sender.dispatchers, [](const DispatcherStatus& it) {
           return it.state.receiver.has_value();
         });
       });
  each(out.counter("gateway_sent_total", "Messages that the receiver acknowledged."),
       [](const GatewayStatus& one) { return one.sender.sent; });
  each(out.counter("gateway_parked_total", "Messages that the receiver parked."),
       [](const GatewayStatus& one) { return one.sender.parked.count; });

  const ReceiverCounters counters = gateways.receiver().counters;
  out.counter("gateway_receiver_received_total", "Messages from other sites.").sample(counters.received);
  out.counter("gateway_receiver_repeats_total", "Messages dropped because they had come before.")
      .sample(counters.repeats);
  out.counter("gateway_receiver_parked_total", "Messages from other sites that were parked.")
      .sample(counters.parked.count);
}

}  // namespace baton::gateway
