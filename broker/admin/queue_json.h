#pragma once

#include "broker/admin/json.h"
#include "broker/admin/queue_history.h"
#include "broker/queues/queue_status.h"

// Queues as the API shows them.
namespace baton::admin {

Json queue_json(const queues::QueueStatus& queue, QueueHistory::Rates rates);
Json history_json(const std::vector<QueueHistory::Point>& points, WallTime now);
Json consumer_json(const queues::ConsumerStatus& consumer);
// Adds `prefetch`, `prefetch_bytes`, `oldest_unsettled_seconds` and `stuck_seconds`.
void add_prefetch(Json& json, queues::Prefetch prefetch, const queues::Holding& holding);

}  // namespace baton::admin
