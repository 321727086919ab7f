#pragma once

#include "broker/admin/route_table.h"

namespace baton::gateway {
class Gateways;
}

namespace baton::admin {

// /api/gateways and /api/gateway-receiver.
void add_gateway_routes(RouteTable& routes, gateway::Gateways& gateways);

}  // namespace baton::admin
