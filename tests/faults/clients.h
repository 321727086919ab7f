#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "client/blocking_client.h"
#include "tests/faults/history.h"

namespace baton::faults {

// The queues that the gateway must copy.
inline const std::set<std::string> kCopiedQueues{"kept", "orders"};

// Producers and consumers that go to whichever broker serves, each on a thread of its own, and the history
// that they write.
class Clients {
 public:
  explicit Clients(const std::vector<Address>& brokers);
  ~Clients();

  // Returns a test of whether every client has had something confirmed that it began after this call.
  [[nodiscard]] std::function<bool()> watch_progress() const;
  // The same, for whether any producer has.
  [[nodiscard]] std::function<bool()> watch_producers() const;

  void stop();
  // After stop(): drains every queue at both sites.
  History finish(const std::vector<Address>& remote_brokers);

 private:
  struct Actor {
    std::string name;
    bool only_sends = false;
    std::uint64_t next_number = 0;
    std::vector<MessageId> in_doubt;
    std::atomic<std::uint64_t> confirmed = 0;
    std::thread thread;
  };
  // One piece of work. It returns whether the broker confirmed it, and may throw if the connection is lost.
  using Turn = std::function<bool(Actor&, client::BlockingClient&)>;

  // An actor, and the confirmations that it has once a turn begun from now on is confirmed.
  using Goal = std::pair<const Actor*, std::uint64_t>;

  [[nodiscard]] std::vector<Goal> next_goals() const;
  void start(std::string name, Turn turn);
  bool produce(Actor& actor, client::BlockingClient& client, const std::string& queue, bool resend);
  bool produce_in_transaction(Actor& actor, client::BlockingClient& client);
  bool consume(client::BlockingClient& client, const std::string& queue);
  bool consume_in_transaction(Actor& actor, client::BlockingClient& client, const std::string& queue);

  std::vector<MessageId> new_messages(Actor& actor, std::size_t count, const Send& send);
  TransactionId new_transaction();
  bool end_transaction(client::BlockingClient& client, const client::Transaction& transaction,
                       TransactionId id);
  void note_delivery(const client::Message& message, Delivery delivery);

  const std::vector<Address> brokers_;
  std::mutex mutex_;
  History history_{.copied = kCopiedQueues};
  std::atomic<bool> stopping_ = false;
  std::list<Actor> actors_;
};

}  // namespace baton::faults
