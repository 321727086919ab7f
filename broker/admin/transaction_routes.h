#pragma once

#include <functional>
#include <vector>

#include "broker/admin/metrics_text.h"
#include "broker/admin/route_table.h"
#include "broker/queues/queues.h"
#include "member/member.h"

namespace baton::admin {

// /api/transactions: the prepared XA transactions. `queues` is called only while the member serves.
void add_transaction_routes(RouteTable& routes, const Member& member,
                            const std::function<queues::Queues&()>& queues);

void write_transaction_metrics(MetricsText& out, const std::vector<queues::PreparedStatus>& all,
                               WallTime now);

}  // namespace baton::admin
