#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "broker/queues/consumer.h"
#include "broker/queues/mover.h"

namespace baton::queues {

// Keeps the DeliveryState of one queue's messages, and applies the queue's policy to a delivery that failed:
// the message goes back to its place, waits for a redelivery delay, or is dead-lettered.
class Failures {
 public:
  Failures(Context& context, DeadLetters& dead_letters, Queue& queue)
      : context_(context),
        queue_(queue),
        charge_(context.delivery_quota),
        mover_(context, dead_letters, queue) {}

  void restore(Place place, DeliveryState state);

  [[nodiscard]] std::uint32_t count(Place place, const Message& message) const;
  // Why the message must leave the queue instead of being delivered, if it must.
  [[nodiscard]] std::optional<DeadCause> dead_cause(Place place, const Message& message, WallTime now) const;

  [[nodiscard]] bool is_replaced(Place place) const;
  [[nodiscard]] std::size_t waiting_moves() const { return mover_.waiting(); }

  // These take messages that are held.
  void fail(Place place);
  void reject(Place place);
  // A newer value has come, so it must not go back to the queue.
  void mark_replaced(Place place);
  // As Consuming::settle_lost().
  void settle_lost(const std::vector<Receipt>& receipts, bool blame_first);

  // These delete the states of messages that the open batch removes.
  void erase(Place place);
  void erase_all_but_held();
  void erase_all();

 private:
  [[nodiscard]] bool limits_deliveries() const;
  [[nodiscard]] bool has_room(std::size_t max_states) const;
  void redeliver(Place place, std::uint32_t failures);
  void dead_letter(Place place, DeliveryState state);
  void store(Place place, DeliveryState state);
  void count_memory();

  Context& context_;
  Queue& queue_;
  std::map<Place, DeliveryState> states_;
  MemoryQuota::Charge charge_;
  Mover mover_;
};

}  // namespace baton::queues
