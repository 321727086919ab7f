#include <utility>

#include "broker/queues/queue.h"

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

void Queue::fail(Place place, const Held& held) {
  const std::uint32_t failures = held.failed_deliveries + 1;
  if (policy_.max_deliveries != 0 && failures >= policy_.max_deliveries &&
      policy_.dead_letter_queue != definition_.name) {
    dead_letter(place, DeadCause::kMaxDeliveries);
  } else if (policy_.redelivery_delay > 0ms ||
             (failures_.size() >= kMaxFailureRows && !failures_.contains(place))) {
    store_failures(place, failures);
    remove_and_pass(place, [this, failures](Message message) {
      message.failed_deliveries = failures;
      schedule_.add(message, context_.loop.wall_time() + policy_.redelivery_delay);
    });
  } else {
    store_failures(place, failures);
    put_back(place);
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
  remove_and_pass(place, [this, cause](Message message) { forward(std::move(message), cause); });
}

std::optional<DeadCause> Queue::cause_of_death(Place place, const Message& message, WallTime now) const {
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

void Queue::forward(Message message, DeadCause cause) {
  const bool expired = cause == DeadCause::kExpired;
  ++(expired ? counters_.expired : counters_.dead_lettered);
  const std::string& to = expired ? policy_.expiry_queue : policy_.dead_letter_queue;
  if (to.empty() || to == definition_.name || (expired && definition_.temporary)) return;
  message.origin = {definition_.name, cause};
  message.expires_at.reset();
  context_.forward(to, std::move(message));
}

}  // namespace baton::queues
