#pragma once

#include "broker/admin/route_table.h"
#include "broker/server/reloader.h"
#include "broker/server/secret_check.h"

namespace baton {

// /api/config. All arguments must outlive the last request to these routes.
void add_config_routes(admin::RouteTable& routes, const config::Settings& settings, Reloader& reloader,
                       SecretCheck& secret_check);

}  // namespace baton
