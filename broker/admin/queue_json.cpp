#include "broker/admin/queue_json.h"

#include <nlohmann/json.hpp>

namespace baton::admin {

Json queue_json(const queues::QueueStatus& queue) {
  return {{"name", queue.name},
          {"kind", name_of(queue.kind)},
          {"depth", queue.depth},
          {"in_flight", queue.in_flight},
          {"consumers", queue.consumers},
          {"oldest_age_seconds", in_seconds(queue.oldest_age)},
          {"scheduled", queue.scheduled},
          {"bytes", queue.bytes},
          {"paused", queue.paused},
          {"full", queue.full},
          {"temporary", queue.temporary},
          {"address", queue.address},
          {"selector", text_or_null(queue.selector)},
          {"added", queue.counters.added},
          {"delivered", queue.counters.delivered},
          {"acknowledged", queue.counters.acknowledged},
          {"expired", queue.counters.expired},
          {"dead_lettered", queue.counters.dead_lettered},
          {"dropped", queue.counters.dropped}};
}

Json consumer_json(const queues::ConsumerStatus& consumer) {
  return {{"client", consumer.client},
          {"selector", text_or_null(consumer.selector)},
          {"browsing", consumer.browsing},
          {"in_flight", consumer.in_flight}};
}

}  // namespace baton::admin
