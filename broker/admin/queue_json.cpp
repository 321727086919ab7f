#include "broker/admin/queue_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "broker/admin/message_json.h"

namespace baton::admin {
namespace {

double rounded_rate(double rate) { return std::round(rate * 100) / 100 + 0.0; }  // Adding 0 turns -0 into 0.

}  // namespace

Json queue_json(const queues::QueueStatus& queue, QueueHistory::Rates rates) {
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
          {"dropped", queue.counters.dropped},
          {"growth", rounded_rate(rates.growth())},
          {"in_rate", rounded_rate(rates.in)},
          {"out_rate", rounded_rate(rates.out)}};
}

Json history_json(const std::vector<QueueHistory::Point>& points, WallTime now) {
  Json samples = Json::array();
  for (const QueueHistory::Point& point : points)
    samples.push_back({{"time", format_time(now - point.age)},
                       {"depth", point.depth},
                       {"in_rate", rounded_rate(point.rates.in)},
                       {"out_rate", rounded_rate(point.rates.out)}});
  return samples;
}

void add_prefetch(Json& json, queues::Prefetch prefetch, const queues::Holding& holding) {
  json["prefetch"] = prefetch.messages > 0 ? Json(prefetch.messages) : Json();
  json["prefetch_bytes"] = prefetch.bytes > 0 ? Json(prefetch.bytes) : Json();
  json["oldest_unsettled_seconds"] = holding.oldest ? Json(in_seconds(*holding.oldest)) : Json();
  json["stuck_seconds"] = holding.stuck ? Json(in_seconds(*holding.stuck)) : Json();
}

Json consumer_json(const queues::ConsumerStatus& consumer) {
  Json json{{"client", consumer.client},
            {"selector", text_or_null(consumer.selector)},
            {"browsing", consumer.browsing},
            {"in_flight", consumer.in_flight},
            {"connection", connection_of(consumer.id)},
            {"consumer", consumer.id}};
  add_prefetch(json, consumer.prefetch, consumer.holding);
  return json;
}

}  // namespace baton::admin
