#pragma once

#include <cstdint>
#include <list>

#include "broker/queues/context.h"
#include "broker/queues/dead_letters.h"

namespace baton::queues {

// Moves messages that consumers have given back: to the dead-letter queue, or to the queue's schedule for a
// later redelivery. A queue keeps no head or payload of a held message, so each is read from the disk first,
// and counts as in flight until then.
class Mover {
 public:
  Mover(Context& context, DeadLetters& dead_letters, Queue& queue)
      : context_(context), dead_letters_(dead_letters), queue_(queue) {}

  // The message must be held. It is dead-lettered if `state` says so, and else redelivered.
  void add(Place place, DeliveryState state);
  [[nodiscard]] std::size_t waiting() const { return moves_.size(); }

 private:
  struct Move {
    Place place;
    DeliveryState state;
  };

  [[nodiscard]] std::uint64_t bytes_to_write(const Move& move) const;
  [[nodiscard]] bool has_room_for(const Move& move) const;
  void continue_moving();
  void read_page();
  void on_page(const Page& page);
  void move_first(const StoredMessage& stored);

  Context& context_;
  DeadLetters& dead_letters_;
  Queue& queue_;
  std::list<Move> moves_;  // The first is under way.
  Lifetime lifetime_;
};

}  // namespace baton::queues
