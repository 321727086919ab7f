#pragma once

#include "broker/admin/router.h"
#include "broker/member/replica.h"
#include "config/settings.h"

namespace baton::admin {

// /api/journal and /api/quorum. The replica and the settings must outlive the router's last request.
void add_journal_routes(Router& router, Replica& replica, const config::Settings& settings);

}  // namespace baton::admin
