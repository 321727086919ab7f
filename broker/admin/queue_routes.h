#pragma once

#include <functional>

#include "broker/admin/route_table.h"

namespace baton::queues {
class Queues;
}

namespace baton::admin {

// All are group commands, so `live_queues` is called only while this member serves.
void add_queue_routes(RouteTable& routes, std::function<queues::Queues&()> live_queues);

}  // namespace baton::admin
