#pragma once

namespace baton::admin {
class RouteTable;
}

namespace baton::gateway {

class Gateways;

// /api/gateways and /api/gateway-receiver.
void add_gateway_routes(admin::RouteTable& routes, Gateways& gateways);

}  // namespace baton::gateway
