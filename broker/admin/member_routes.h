#pragma once

#include "broker/admin/route_table.h"
#include "config/settings.h"
#include "member/member.h"

namespace baton::admin {

// Switchover, repairing the record, and the log level.
void add_member_routes(RouteTable& routes, Member& member, const config::Settings& settings);

}  // namespace baton::admin
