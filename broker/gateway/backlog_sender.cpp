#include "broker/gateway/backlog_sender.h"

#include <algorithm>
#include <utility>

#include "broker/gateway/message_format.h"
#include "broker/message/address.h"

namespace baton::gateway {
namespace {

// Relayed messages may pass a backlog's limit by at least this much. It is well above the size of one batch.
constexpr std::uint64_t kLeastRelayRoom = 16 * kMiB;

std::uint8_t lane_for(const Message& message, OrderBy order_by) {
  if (order_by == OrderBy::kProducer) return lane_of(std::to_string(message.producer));
  if (order_by == OrderBy::kGroup && !message.group.empty()) return lane_of(message.group);
  return lane_of(split_name(message.address).address);
}

}  // namespace

BacklogSender::BacklogSender(Scheduler& loop, queues::Queues& queues, MakeDispatcher make_dispatcher,
                             SenderRecord record)
    : queues_(queues),
      make_dispatcher_(std::move(make_dispatcher)),
      sender_(loop, *this, std::move(record), random_number()),
      feed_(queues.backlogs().consume_backlog(settings().name, *this)) {
  // The filter can outlive this sender. It then accepts every message, and the receiver drops the extra ones.
  queues_.backlogs().filter_backlog(settings().name,
                                    [this, alive = lifetime_.watch()](const Message& message, std::uint32_t) {
                                      return alive.expired() || passes(message);
                                    });
  feed_->wake();
}

GatewayStatus BacklogSender::status() const {
  const auto backlog = queues_.backlogs().find_backlog(settings().name).value();
  return {sender_.record(), sender_.status(), backlog.depth, backlog.bytes, backlog.full, backlog.oldest_age};
}

bool BacklogSender::copies(const Message& message) const {
  const std::string_view address = split_name(message.address).address;
  return passes(message) && std::ranges::any_of(settings().addresses, [address](const std::string& pattern) {
           return matches_pattern(pattern, address);
         });
}

bool BacklogSender::too_full_to_relay() const {
  const std::uint64_t bytes = queues_.backlogs().find_backlog(settings().name).value().bytes;
  const std::uint64_t limit = settings().max_backlog_bytes;
  return bytes > limit && bytes - limit >= std::max(limit, kLeastRelayRoom);
}

bool BacklogSender::passes(const Message& message) const {
  if (message.address == kParkingQueue) return false;
  if (message.trail.empty()) return true;
  // The receiver itself drops a message that has been through its site. Leaving it out here only saves
  // traffic.
  return settings().relay && !sender_.receivers_would_drop(message.trail);
}

bool BacklogSender::backlog_is_empty() const {
  return queues_.backlogs().find_backlog(settings().name).value().depth == 0;
}

void BacklogSender::store(const SenderRecord& record, Task committed) {
  Changes changes;
  changes.put(record.key(), record.encode());
  queues_.backlogs().write(changes, std::move(committed));
}

void BacklogSender::remove_from_backlog(std::uint64_t sequence) {
  receipt_.sequence = sequence;
  queues_.consuming().settle(receipt_, queues::Outcome::kAccepted);
}

void BacklogSender::deliver(queues::Delivery delivery) {
  receipt_ = delivery.receipt;
  const Message& message = *delivery.message;
  sender_.add({.sequence = delivery.receipt.sequence,
               .lane = lane_for(message, settings().order_by),
               .taken_at = message.sent_at,
               .size = message.payload.size() + message.address.size(),
               .encode = [held = std::move(delivery.message)](
                             FeatureLevel level) { return encode_for_receiver(*held, level); },
               .trail = message.trail});
}

}  // namespace baton::gateway
