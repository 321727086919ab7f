#pragma once

#include <functional>

#include "broker/admin/route_table.h"
#include "member/member.h"

namespace baton::admin {

// The feature level and the roster. `when_committed` calls its task once all that the serving member has
// written so far is committed.
void add_upgrade_routes(RouteTable& routes, Member& member, const std::function<void(Task)>& when_committed);

}  // namespace baton::admin
