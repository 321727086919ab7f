#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "broker/queues/queues.h"

namespace baton::amqp {

// One connection's open transactions. They are kept in memory until they commit.
class Transactions {
 public:
  struct Open {
    const void* coordinator = nullptr;
    queues::Transaction work;
    std::uint64_t bytes = 0;
    std::string failure;               // Why it can only roll back, or empty.
    std::set<const void*> unfinished;  // The links that are in the middle of one of its messages.
    std::set<const void*> consumers;   // The links whose deliveries it settles.
    std::vector<Task> when_discharged;
  };

  static constexpr const char* kNotHeld = "it settles a delivery that the client does not hold";

  Transactions(queues::Queues& queues, const config::Limits& limits) : queues_(queues), limits_(limits) {}

  // Returns its ID, or throws Refused.
  std::string declare(const void* coordinator, const std::string& sender);
  [[nodiscard]] bool any_open() const { return !open_.empty(); }
  // Null if there is none with that ID.
  Open* find(std::string_view id);

  // From now on it can only roll back. False if there is none with that ID.
  bool doom(std::string_view id, const std::string& cause);
  // Dooms each that has a message to an address which is not `allowed`.
  void review_sends(const std::function<bool(std::string_view address)>& allowed);

  // Throws Refused if there is no room for it.
  void add(Open& transaction, Message message);
  void add(Open& transaction, const void* consumer, queues::Receipt receipt, queues::Outcome outcome);

  // `done` gets null, or why it was rolled back instead.
  void commit(std::string_view id, const std::function<void(const Refused* refused)>& done);
  void roll_back(std::string_view id);
  void roll_back_all_of(const void* coordinator);
  // Returns the links whose deliveries they settled.
  std::set<const void*> roll_back_all();

 private:
  void count(Open& transaction, std::uint64_t bytes);
  Open take(std::string_view id);
  void undo(Open& transaction);

  queues::Queues& queues_;
  const config::Limits& limits_;
  std::map<std::string, Open, std::less<>> open_;
  std::uint64_t last_id_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace baton::amqp
