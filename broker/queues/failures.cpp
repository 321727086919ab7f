#include "broker/queues/failures.h"

#include <algorithm>
#include <utility>

#include "broker/message/address.h"
#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

// Beyond this many, a failed message is stored anew with its count, so that a start has little to read.
constexpr std::size_t kMaxStates = 16'384;
// A queue may have this many even when the quota is used up.
constexpr std::size_t kStatesWithoutQuota = 16;

}  // namespace

void Failures::restore(Place place, DeliveryState state) {
  states_[place] = state;
  count_memory();
  // The last live member did not get to move it, and no consumer may come across it.
  if (state.dead) queue_.sweep_soon();
}

void Failures::store(Place place, DeliveryState state) {
  states_[place] = state;
  count_memory();
  context_.batcher.changes().put(failures_key(queue_.definition().id, place),
                                 encode_delivery_state(state, context_.batcher.feature_level()));
}

void Failures::count_memory() {
  charge_.resize(states_.size() * (kMapNodeBytes + sizeof(Place) + sizeof(DeliveryState)));
}

bool Failures::has_room(std::size_t max_states) const {
  return states_.size() < (context_.delivery_quota.has_room() ? max_states : kStatesWithoutQuota);
}

std::uint32_t Failures::count(Place place, const Message& message) const {
  const auto found = states_.find(place);
  return found == states_.end() ? message.failed_deliveries : found->second.failures;
}

std::optional<DeadCause> Failures::dead_cause(Place place, const Message& message, WallTime now) const {
  if (message.unreadable && !queue_.definition().deleted) return DeadCause::kUnreadable;
  if (queue_.fifo_only()) return std::nullopt;
  if (const auto found = states_.find(place); found != states_.end() && found->second.dead)
    return found->second.dead;
  if (queue_.expiry_of(message).value_or(WallTime::max()) <= now) return DeadCause::kExpired;
  return std::nullopt;
}

bool Failures::limits_deliveries() const {
  return queue_.policy().max_deliveries != 0 &&
         queue_in(queue_.policy().dead_letter_queue) != queue_.definition().name;
}

bool Failures::is_replaced(Place place) const {
  const auto found = states_.find(place);
  return found != states_.end() && found->second.dead == DeadCause::kReplaced;
}

// One that waits to be dead-lettered still is.
void Failures::mark_replaced(Place place) {
  if (const auto found = states_.find(place); found == states_.end() || !found->second.dead)
    store(place, {.failures = queue_.find_held(place)->failed_deliveries, .dead = DeadCause::kReplaced});
}

void Failures::fail(Place place) {
  const std::uint32_t failures = queue_.find_held(place)->failed_deliveries + 1;
  if (limits_deliveries() && failures >= queue_.policy().max_deliveries) {
    dead_letter(place, {.failures = failures, .dead = DeadCause::kMaxDeliveries});
  } else {
    redeliver(place, failures);
  }
}

void Failures::reject(Place place) {
  dead_letter(place, {.failures = queue_.find_held(place)->failed_deliveries, .dead = DeadCause::kRejected});
}

// The move has to wait for a read. Storing the state puts the decision in this entry, with the rest of a
// transaction.
void Failures::dead_letter(Place place, DeliveryState state) {
  store(place, state);
  mover_.add(place, state);
}

void Failures::redeliver(Place place, std::uint32_t failures) {
  const bool keeps_place =
      queue_.policy().redelivery_delay == 0ms && (has_room(kMaxStates) || states_.contains(place));
  store(place, {.failures = failures});
  if (keeps_place) {
    queue_.put_back(place);
  } else {
    mover_.add(place, {.failures = failures});
  }
}

void Failures::settle_lost(const std::vector<Receipt>& receipts, bool blame_first) {
  const config::QueuePolicy& policy = queue_.policy();
  for (const Receipt& receipt : receipts) {
    const bool blamed = std::exchange(blame_first, false);
    const Place place{receipt.subqueue, receipt.sequence};
    const Held* held = receipt.copy_for == 0 ? queue_.take_from_reader(place) : nullptr;
    if (held == nullptr) continue;
    if (is_replaced(place)) {
      queue_.remove(place);
    } else if (blamed) {
      // The network may cause one loss. A second loss of the same message is taken for a consumer that keeps
      // crashing, and so is a first one if it leaves the message only one attempt.
      if (limits_deliveries() && (held->failed_deliveries > 0 || policy.max_deliveries <= 2))
        queue_.distributor().suspect(receipts.size());
      fail(place);
    } else if (policy.redelivery_delay > 0ms || has_room(kMaxStates / 2)) {
      // The application may have seen it, so it must show as redelivered. That costs it one attempt in all,
      // however many connections are lost.
      redeliver(place, std::max<std::uint32_t>(held->failed_deliveries, 1));
    } else {
      queue_.put_back(place);
    }
  }
}

void Failures::erase(Place place) {
  if (states_.erase(place) == 0) return;
  context_.batcher.changes().erase(failures_key(queue_.definition().id, place));
  count_memory();
}

void Failures::erase_all_but_held() {
  for (auto state = states_.begin(); state != states_.end();) {
    const Place place = (state++)->first;
    if (queue_.find_held(place) == nullptr) erase(place);
  }
}

void Failures::erase_all() {
  if (states_.empty()) return;
  const std::uint64_t id = queue_.definition().id;
  context_.batcher.changes().erase_range(failures_key(id, {}), failures_key(id + 1, {}));
  states_.clear();
  count_memory();
}

}  // namespace baton::queues
