#pragma once

#include "broker/admin/route_table.h"
#include "member/member.h"

namespace baton::admin {

// Any member of either site answers these, since they must work while none is live.
void add_site_routes(RouteTable& routes, Member& member);

}  // namespace baton::admin
