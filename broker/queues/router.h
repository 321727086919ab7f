#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "broker/queues/catalog.h"

namespace baton::queues {

// What storing the message in so many queues and backlogs adds to an entry, at most.
std::uint64_t most_entry_bytes(const Message& message, std::uint64_t queues, std::uint64_t backlogs);

// Puts published messages in their queues, and says how many more those can take.
class Router {
 public:
  Router(Context& context, Catalog& catalog) : context_(context), catalog_(catalog) {}

  // As Queues::open_address().
  AddressKind open(const std::string& address, AddressKind asked);

  // Where one message goes.
  struct Route {
    std::vector<Queue*> queues;
    std::vector<Queue*> backlogs;
    std::uint64_t bytes = 0;   // From most_entry_bytes().
    bool drops_reply = false;  // Its temporary address is gone.
    std::uint64_t work = 0;    // How many queues were looked at.
  };

  // Takes the message and changes the open batch, or throws Refused and leaves it. Returns the route's work.
  std::uint64_t publish(Message& message, const std::string& sender);

  // The two halves of that for a transaction. Planning stores nothing and throws Refused, also for a
  // duplicate. `planned_bytes` are those of the routes that are planned and not stored yet.
  Route plan_in_transaction(Message& message, const std::string& sender, std::uint64_t planned_bytes);
  void store(Message message, const Route& route);

  // Starts the message's time in the queues, whatever they hold already.
  void put(const std::vector<Queue*>& queues, Message message);

  [[nodiscard]] std::uint64_t room(const std::string& address, AddressKind kind, std::uint64_t message_size);
  [[nodiscard]] std::uint64_t disk_credit(std::uint64_t producer, const std::string& address,
                                          AddressKind kind, std::uint64_t message_size);
  [[nodiscard]] bool disk_takes(const std::vector<Message>& messages, std::uint64_t other_bytes);
  [[nodiscard]] bool queues_full(const std::string& address, AddressKind kind);
  [[nodiscard]] Statistics statistics() const;

 private:
  struct Copies {
    std::uint64_t queues;
    std::uint64_t backlogs;
  };

  [[nodiscard]] Copies most_copies(const std::string& address, AddressKind kind);
  void plan(Message& message, const std::string& sender, Route& route);
  void check_entry_room(std::uint64_t bytes);
  [[nodiscard]] bool is_duplicate(const Message& message) const;

  Context& context_;
  Catalog& catalog_;
  Route route_;  // Kept for its capacity.
};

}  // namespace baton::queues
