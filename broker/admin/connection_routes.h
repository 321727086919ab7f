#pragma once

#include <functional>

#include "broker/admin/route_table.h"

namespace baton::session {
class Clients;
}

namespace baton::admin {

// All are group commands, so `live_clients` is called only while this member serves.
void add_connection_routes(RouteTable& routes, const std::function<session::Clients&()>& live_clients);

}  // namespace baton::admin
