#pragma once

#include <functional>

#include "broker/admin/queue_watch.h"
#include "broker/admin/route_table.h"

namespace baton::admin {

// Listing, showing and defining queues. All are group commands, so `live_watch` is called only while this
// member serves.
void add_queue_routes(RouteTable& routes, const std::function<const QueueWatch&()>& live_watch);

}  // namespace baton::admin
