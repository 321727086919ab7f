#pragma once

#include <functional>

#include "broker/admin/route_table.h"
#include "broker/definitions/applier.h"

namespace baton::admin {

// /api/definitions. `applier` is called only while the member serves.
void add_definition_routes(RouteTable& routes, const std::function<definitions::Applier&()>& applier);

}  // namespace baton::admin
