#pragma once

#include <functional>

#include "broker/admin/route_table.h"
#include "broker/queues/queues.h"

namespace baton::admin {

// /api/policies and /api/diverts. `queues` is called only while the member serves.
void add_rule_routes(RouteTable& routes, const std::function<queues::Queues&()>& queues);

}  // namespace baton::admin
