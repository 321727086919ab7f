#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "broker/message/refused.h"
#include "broker/queues/publishing.h"

namespace baton::session {

class Client;

// Unique within one client. No open transaction has the ID 0.
enum class TransactionId : std::uint64_t {};

// The answer to a send or a commit: null, or why it was refused.
using Answer = std::function<void(const Refused* refused)>;

// One client's open transactions. They are kept in memory until they commit. Producers and consumers add to
// them.
class Transactions {
 public:
  // Why a transaction is doomed that settles a delivery which has gone back to its queue.
  static constexpr const char* kNotHeld = "it settles a delivery that the client does not hold";

  // The work of a transaction that goes on elsewhere.
  struct Part {
    queues::Transaction work;
    std::uint64_t bytes = 0;
    Reservation overhead;
    std::string failure;  // Why it can only roll back, or empty.
  };

  explicit Transactions(Client& client) : client_(client) {}

  // `owner` is any mark by which roll_back_all_of() can find it. Throws Refused.
  TransactionId begin(const void* owner = nullptr);
  [[nodiscard]] bool is_open(TransactionId id) const { return open_.contains(id); }
  // From now on it can only roll back. False if it is not open.
  bool doom(TransactionId id, const std::string& cause);

  // Whether the journal can take a commit now. If not, the client's input is held until it is worth asking
  // again.
  [[nodiscard]] bool make_room();
  // These two throw Refused if it is not open. A commit that is refused has been rolled back.
  void commit(TransactionId id, const Answer& done);
  void roll_back(TransactionId id);
  void roll_back_all_of(const void* owner);
  // Rolls back its work so far, and leaves it open and doomed.
  void undo_now(TransactionId id, const std::string& cause);
  // Ends it without deciding it. No consumer may have acquired in it.
  Part detach(TransactionId id);

 private:
  friend class Client;
  friend class Consumer;
  friend class Producer;

  struct Open {
    const void* owner = nullptr;
    queues::Transaction work;
    std::uint64_t bytes = 0;
    Reservation overhead;               // Payloads bring their own reservations.
    std::string failure;                // Why it can only roll back, or empty.
    std::uint64_t partly_sent = 0;      // Its messages of which only a part has come.
    std::set<std::uint64_t> consumers;  // The numbers of those whose deliveries it settles.
    std::set<std::uint64_t> acquirers;  // The numbers of those that have acquired in it.
    std::vector<std::function<void(bool committed)>> when_ended;
    Handle record;
  };

  Open* find(TransactionId id);
  // Throws Refused if there is no room for it.
  void add(Open& transaction, Message message);
  // False if the transaction is doomed and full. The delivery has then gone back to its queue as failed.
  bool add(Open& transaction, std::uint64_t consumer, queues::Receipt receipt, queues::Outcome outcome);
  // Counts what it keeps for one settlement or one acquiring consumer. False if it is doomed and full.
  bool count_record(Open& transaction);
  void check_room(std::uint64_t bytes) const;
  void count(Open& transaction, std::uint64_t bytes, std::uint64_t payload_bytes);
  void doom(Open& transaction, const std::string& cause);
  void doom_all(const std::string& cause);
  void review_rights();
  // Returns the consumers whose deliveries they settled.
  std::set<std::uint64_t> roll_back_all();
  Open take(TransactionId id);
  void undo(Open& transaction);

  Client& client_;
  std::map<TransactionId, Open> open_;
  std::uint64_t last_id_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace baton::session
