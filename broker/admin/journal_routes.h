#pragma once

#include "broker/admin/route_table.h"
#include "config/settings.h"
#include "member/member.h"

namespace baton::admin {

// /api/journal and /api/quorum. The member and the settings must outlive the last request to these routes.
void add_journal_routes(RouteTable& routes, Member& member, const config::Settings& settings);

}  // namespace baton::admin
