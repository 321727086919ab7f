#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "broker/queues/addresses.h"
#include "broker/queues/diverts.h"
#include "broker/queues/prepared_rows.h"

namespace baton::queues {

// The most that storing the message in so many queues and backlogs adds to a journal entry.
std::uint64_t most_entry_bytes(const Message& message, std::uint64_t queues, std::uint64_t backlogs,
                               FeatureLevel level);

// Puts messages in their queues, and says how many more those can take.
class Router {
 public:
  Router(Context& context, Catalog& catalog, Addresses& addresses, Diverts& diverts,
         const PreparedRows& prepared)
      : context_(context), catalog_(catalog), addresses_(addresses), diverts_(diverts), prepared_(prepared) {}

  // What some messages add to an entry.
  struct Cost {
    std::uint64_t bytes = 0;       // From most_entry_bytes().
    std::uint64_t copy_bytes = 0;  // The part of that which is beyond one copy of each message.

    Cost operator+(Cost other) const { return {bytes + other.bytes, copy_bytes + other.copy_bytes}; }
  };

  // Where one message goes.
  struct Route {
    std::vector<Queue*> queues;
    std::vector<Queue*> backlogs;
    Cost cost;
    bool drops_reply = false;  // Its temporary address is gone.
    bool dropped = false;      // A full queue has dropped its copy.
    std::uint64_t work = 0;    // How many queues were looked at.
  };

  // Takes the message and changes the open batch, or throws Refused and leaves it. Returns the route's work.
  // With `overfills`, a full queue that would refuse the message takes it.
  std::uint64_t publish(Message& message, const std::string& sender, bool overfills = false);

  // The two halves of that for a transaction. Planning stores nothing and throws Refused, also for a
  // duplicate. `planned` is the cost of the routes that are planned and not stored yet.
  Route plan_in_transaction(Message& message, const std::string& sender, Cost planned);
  void store(Message message, const Route& route);
  // An XA transaction has two more halves in place of store(). The first stores only the payload. The second
  // adds the message to those of its queues that still exist.
  PreparedRow::Send prepare(Message message, const Route& route);
  void store_prepared(const PreparedRow::Send& send);

  // Throws Refused if messages to that address cannot be streamed.
  void check_streaming(const std::string& address);

  // Adds a message that is being moved, as if it had just been sent, and whether or not the queues are full.
  // `body` is what Queue::remove() returned for it in this entry.
  void put(const std::vector<Queue*>& queues, Message message, Reference body);
  // The same for the queue of that name or "topic::name", which is created if need be. Returns that queue.
  Queue& put(const std::string& queue, Message message, Reference body);

  [[nodiscard]] std::uint64_t room(const std::string& address, AddressKind kind, std::uint64_t message_size);
  [[nodiscard]] std::uint64_t disk_credit(std::uint64_t producer, const std::string& address,
                                          AddressKind kind, std::uint64_t message_size);
  [[nodiscard]] bool disk_takes(const std::vector<Message>& messages, std::uint64_t other_bytes);
  [[nodiscard]] bool holds_back(const std::string& address, AddressKind kind);
  [[nodiscard]] bool queues_full(const std::string& address, AddressKind kind);

 private:
  const Route& widest_route(const std::string& address, AddressKind kind);
  void plan(Message& message, const std::string& sender, Route& route, bool overfills);
  // With a message, the queues that get it, which are created if need be. Without, all that could.
  void add_queues(const Address& address, AddressKind kind, const Message* message, std::vector<Queue*>& out);
  Queue& create_for_moves(const std::string& name);
  void check_room(Cost cost);
  // Throws Refused if that depends on how a prepared transaction ends.
  [[nodiscard]] bool is_duplicate(const Message& message) const;

  Context& context_;
  Catalog& catalog_;
  Addresses& addresses_;
  Diverts& diverts_;
  const PreparedRows& prepared_;
  Route route_;  // Reused, so that its vectors are not allocated for each message.
};

}  // namespace baton::queues
