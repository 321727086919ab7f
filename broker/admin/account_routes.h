#pragma once

#include "broker/admin/route_table.h"
#include "broker/definitions/stored_accounts.h"

namespace baton::admin {

// /api/users and /api/rights: those of the journal.
void add_account_routes(RouteTable& routes, definitions::StoredAccounts& accounts,
                        const UserDirectory& directory);

}  // namespace baton::admin
