#pragma once

namespace baton::admin {
class Router;
}

namespace baton::gateway {

class Gateways;

// /api/gateways and /api/gateway-receiver.
void add_gateway_routes(admin::Router& router, Gateways& gateways);

}  // namespace baton::gateway
