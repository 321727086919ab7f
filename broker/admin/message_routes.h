#pragma once

#include <functional>

#include "base/scheduler.h"
#include "broker/admin/route_table.h"

namespace baton::queues {
class Queues;
}

namespace baton::admin {

// Browsing, removing and sending messages. All are group commands, so `live_queues` is called only while this
// member serves.
void add_message_routes(RouteTable& routes, Scheduler& loop,
                        const std::function<queues::Queues&()>& live_queues);

}  // namespace baton::admin
