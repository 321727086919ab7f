#pragma once

#include "broker/admin/metrics_text.h"

namespace baton::gateway {

class Gateways;

void write_gateway_metrics(admin::MetricsText& out, const Gateways& gateways);

}  // namespace baton::gateway
