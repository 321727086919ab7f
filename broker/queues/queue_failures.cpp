#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "broker/queues/queue.h"
#include "broker/queues/unreadable.h"

// What becomes of a queue's messages that fail, are rejected or expire.
namespace baton::queues {
namespace {

// Beyond this many, a failed message is stored anew with its count, so that a start has little to read.
constexpr std::size_t kMaxFailureRows = 16'384;

}  // namespace

std::uint32_t Queue::failed_deliveries(Place place, const Message& message) const {
  const auto found = failures_.find(place);
  return found == failures_.end() ? message.failed_deliveries : found->second;
}

bool Queue::limits_deliveries() const {
  return policy_.max_deliveries != 0 && policy_.dead_letter_queue != definition_.name;
}

void Queue::fail(Place place, const Held& held) {
  const std::uint32_t failures = held.failed_deliveries + 1;
  if (limits_deliveries() && failures >= policy_.max_deliveries) {
    dead_letter(place, DeadCause::kMaxDeliveries);
  } else {
    redeliver(place, failures);
  }
}

void Queue::redeliver(Place place, std::uint32_t failures) {
  const bool keeps_place =
      policy_.redelivery_delay == 0ms && (failures_.size() < kMaxFailureRows || failures_.contains(place));
  store_failures(place, failures);
  if (keeps_place) return put_back(place);
  remove_and_pass({place, std::nullopt, [this, failures](Message message) {
                     context_.disk.on_moved(DiskBudget::Move::kToConsumers, message.payload.size());
                     message.failed_deliveries = failures;
                     schedule_.add(message, context_.loop.wall_time() + policy_.redelivery_delay);
                   }});
}

void Queue::settle_lost(const std::vector<Receipt>& receipts, bool blame_first) {
  for (const Receipt& receipt : receipts) {
    const bool blamed = std::exchange(blame_first, false);
    const Place place{receipt.subqueue, receipt.sequence};
    const Held* held = find_held(place);
    if (held == nullptr) continue;
    dispatcher_.on_settled(place, held->reader_id);
    if (blamed) {
      // One loss may be the network's. A second is a crash loop, as is any that leaves one attempt.
      if (limits_deliveries() && (held->failed_deliveries > 0 || policy_.max_deliveries <= 2))
        dispatcher_.suspect(receipts.size());
      fail(place, *held);
    } else if (policy_.redelivery_delay > 0ms || failures_.size() < kMaxFailureRows / 2) {
      // It may have been seen, so it must show as redelivered. That takes one attempt, however often it
      // happens.
      redeliver(place, std::max<std::uint32_t>(held->failed_deliveries, 1));
    } else {
      put_back(place);
    }
  }
}

void Queue::store_failures(Place place, std::uint32_t count) {
  failures_[place] = count;
  std::string value;
  put_varint(value, count);
  context_.batcher.changes().put(failures_key(definition_.id, place), value);
}

// The move has to wait for a read. The mark puts the decision in this entry, with the rest of a transaction.
void Queue::dead_letter(Place place, DeadCause cause) {
  store_failures(place, cause == DeadCause::kRejected ? kRejectedMark : kMaxDeliveriesMark);
  remove_and_pass({place, cause, [this, cause](Message message) { forward(std::move(message), cause); }});
}

std::optional<DeadCause> Queue::cause_of_death(Place place, const Message& message, WallTime now) const {
  if (message.unreadable && !definition_.deleted) return DeadCause::kUnreadable;
  if (plain()) return std::nullopt;
  const std::uint32_t failures = failed_deliveries(place, message);
  if (failures == kRejectedMark) return DeadCause::kRejected;
  if (failures == kMaxDeliveriesMark) return DeadCause::kMaxDeliveries;
  if (expiry_of(message).value_or(WallTime::max()) <= now) return DeadCause::kExpired;
  return std::nullopt;
}

void Queue::remove_dead(Place place, const Slot& slot, DeadCause cause) {
  const MessagePtr message = slot.message;
  take(place, slot, 0, 0);
  remove(place);
  forward(*message, cause);
  context_.batcher.split_if_large();
}

bool Queue::keeps_dead(DeadCause cause) const {
  if (cause == DeadCause::kUnreadable) return true;
  const bool expired = cause == DeadCause::kExpired;
  const std::string& to = expired ? policy_.expiry_queue : policy_.dead_letter_queue;
  return !to.empty() && to != definition_.name && !(expired && definition_.temporary);
}

bool Queue::can_forward(std::uint64_t payload_bytes, DeadCause cause) const {
  return !keeps_dead(cause) || context_.disk.takes_move(DiskBudget::Move::kAside, payload_bytes);
}

void Queue::forward(Message message, DeadCause cause) {
  if (keeps_dead(cause)) context_.disk.on_moved(DiskBudget::Move::kAside, message.payload.size());
  if (message.unreadable) {
    ++context_.statistics.unreadable;
    context_.warnings.warn(
        context_.loop.now(),
        fmt::format("A stored message of the {} '{}' cannot be decoded. Its bytes are now in the queue {}",
                    name_of(definition_.kind), definition_.name, kUnreadableQueue));
    message.unreadable = false;
    return context_.forward(std::string(kUnreadableQueue), std::move(message));
  }
  const bool expired = cause == DeadCause::kExpired;
  ++(expired ? counters_.expired : counters_.dead_lettered);
  const std::string& to = expired ? policy_.expiry_queue : policy_.dead_letter_queue;
  const bool dropped = !keeps_dead(cause);
  if (!expired) {
    context_.warnings.warn(context_.loop.now(),
                           fmt::format("Dead-lettered a message of '{}', {}: it {}", definition_.name,
                                       cause == DeadCause::kRejected ? "which a consumer rejected"
                                                                     : "which has used up its max_deliveries",
                                       dropped ? "is dropped" : fmt::format("is now in '{}'", to)));
  }
  if (dropped) return;
  message.origin = {definition_.name, cause};
  message.expires_at.reset();
  context_.forward(to, std::move(message));
}

}  // namespace baton::queues
