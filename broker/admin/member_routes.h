#pragma once

#include "broker/admin/router.h"
#include "broker/member/replica.h"
#include "config/settings.h"

namespace baton::admin {

// Status, switchover and the log level.
void add_member_routes(Router& router, Replica& replica, const config::Settings& settings);

}  // namespace baton::admin
