#pragma once

#include "broker/admin/metrics_text.h"

namespace baton::gateway {
class Gateways;
}

namespace baton::admin {

void write_gateway_metrics(MetricsText& out, const gateway::Gateways& gateways);

}  // namespace baton::admin
