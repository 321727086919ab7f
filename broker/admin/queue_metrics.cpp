#include <functional>
#include <memory>
#include <vector>

#include "base/time.h"
#include "broker/admin/metrics.h"
#include "broker/queues/queues.h"

namespace baton::admin {
namespace {

// Each family has a sample for every queue, so each is deferred as a part of its own.
void write_families_of_queues(MetricsText& out, std::vector<queues::QueueStatus> all) {
  using Queue = queues::QueueStatus;
  using Counters = queues::QueueCounters;
  const auto labelled = std::make_shared<std::vector<std::pair<MetricsText::Labels, Queue>>>();
  out.later([labelled, listed = std::move(all)](MetricsText&) mutable {
    labelled->reserve(listed.size());
    for (Queue& queue : listed) {
      // Temporary queues are left out, since each would leave a dead time series in Prometheus.
      if (queue.temporary || queue.kind == queues::QueueKind::kTopic) continue;
      MetricsText::Labels labels{{"queue", queue.name}};
      labelled->emplace_back(std::move(labels), std::move(queue));
    }
  });
  const auto family = [&](auto begin, std::string_view name, std::string_view help, auto figure) {
    out.later([=](MetricsText& text) {
      std::invoke(begin, text, name, help);
      for (const auto& [labels, queue] : *labelled) text.sample(std::invoke(figure, queue), labels);
    });
  };
  const auto gauge = [&](std::string_view name, std::string_view help, auto figure) {
    family(&MetricsText::gauge, name, help, figure);
  };
  const auto count = [&](std::string_view name, std::string_view help, std::uint64_t Counters::* field) {
    family(&MetricsText::counter, name, help, [field](const Queue& queue) { return queue.counters.*field; });
  };
  gauge("queue_depth", "Messages in the queue, those in flight and scheduled included.", &Queue::depth);
  gauge("queue_bytes", "The size of those messages.", &Queue::bytes);
  gauge("queue_in_flight", "Messages delivered and not yet settled.", &Queue::in_flight);
  gauge("queue_scheduled", "Messages that are not yet due.", &Queue::scheduled);
  gauge("queue_consumers", "Consumers attached to the queue.", &Queue::consumers);
  gauge("queue_paused", "Whether deliveries are paused.", &Queue::paused);
  gauge("queue_full", "Whether the queue holds its producers back.", &Queue::full);
  gauge("queue_oldest_age_seconds", "The age of the oldest message.",
        [](const Queue& queue) { return in_seconds(queue.oldest_age); });
  count("queue_added_total", "Messages added.", &Counters::added);
  count("queue_delivered_total", "Deliveries, repeated ones included.", &Counters::delivered);
  count("queue_acknowledged_total", "Messages that consumers accepted.", &Counters::acknowledged);
  count("queue_expired_total", "Messages that expired.", &Counters::expired);
  count("queue_dead_lettered_total", "Messages that were given up on.", &Counters::dead_lettered);
  count("queue_dropped_total",
        "Messages that its policy dropped: it was full, or they were replaced or beyond its ring.",
        &Counters::dropped);
}

}  // namespace

void write_queue_metrics(MetricsText& out, const queues::Queues& queues) {
  write_families_of_queues(out, queues.administration().list());
  const queues::Statistics statistics = queues.administration().statistics();
  out.counter("unrouted_messages_total", "Messages to a topic that no subscription took.")
      .sample(statistics.unrouted);
  out.counter("duplicate_messages_total", "Messages dropped for their duplicate ID.")
      .sample(statistics.duplicates);
  out.counter("dropped_replies_total", "Messages accepted for a temporary address that was gone.")
      .sample(statistics.dropped_replies);
  out.counter("unreadable_messages_total", "Stored messages that could not be decoded, and were set aside.")
      .sample(statistics.unreadable);
  out.gauge("cache_bytes", "The size of the messages kept in memory.").sample(statistics.cached_bytes);
  out.gauge("disk_full", "Whether the disk watermark holds producers back.").sample(statistics.disk_full);
}

}  // namespace baton::admin
