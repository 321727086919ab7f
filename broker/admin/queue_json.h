#pragma once

#include <cstddef>

#include "broker/admin/json.h"
#include "broker/queues/consumer.h"
#include "broker/queues/queue_status.h"

// Queues and their messages as the API shows them.
namespace baton::admin {

Json queue_json(const queues::QueueStatus& queue);
Json policy_json(const config::QueuePolicy& policy);
Json consumer_json(const queues::ConsumerStatus& consumer);
Json message_json(const queues::Delivery& delivery, std::size_t max_body_bytes);

}  // namespace baton::admin
