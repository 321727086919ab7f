#pragma once

#include "broker/admin/json.h"
#include "broker/queues/queue_status.h"

// Queues as the API shows them.
namespace baton::admin {

Json queue_json(const queues::QueueStatus& queue);
Json consumer_json(const queues::ConsumerStatus& consumer);

}  // namespace baton::admin
