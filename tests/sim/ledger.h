#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "broker/queues/consumer.h"
#include "config/policy.h"
#include "journal/entry.h"
#include "tests/sim/payload.h"
#include "tests/sim/world.h"

namespace baton::sim {

inline constexpr std::size_t kMaxSites = 2;

// A member for as long as it serves. A deposed member goes on for a moment, under a lower sequence than its
// successor's.
struct Server {
  std::size_t site = 0;
  Sequence sequence{};  // At which it began to serve.
};

// A queue that is to get the messages of an address.
struct Route {
  std::size_t site = 0;
  std::string address;
  std::string queue;
  bool only_even = false;  // It has kEvenSelector.
  bool ordered = true;
  bool exists = true;  // Until its creation is confirmed, it may get messages or not.
};

// A gateway that copies the addresses that start with `prefix` to the other site.
struct GatewayRoute {
  std::string prefix;
  bool orders_by_producer = false;
  bool exists = false;  // As in Route.
};

// Keeps an account of every message, and checks the manual's guarantees against what clients are told. It
// hears of an answer or a delivery when the broker gives it, so one that a fault keeps from the client counts
// too.
class Ledger {
 public:
  using ConnectionId = std::uint64_t;

  // One queue's copy of a message. Once it is dead-lettered or has expired, it counts as another copy.
  struct CopyId {
    MessageId message = 0;
    std::size_t route = 0;
    bool dead = false;
  };

  struct Totals {
    std::uint64_t stored = 0;
    std::uint64_t deliveries = 0;
    std::uint64_t duplicates = 0;  // Messages that were sent again although they were stored.
    std::uint64_t transactions = 0;
    std::uint64_t scheduled = 0;
    std::uint64_t dead_letters = 0;
    std::uint64_t expired = 0;
    std::uint64_t from_other_site = 0;
    std::uint64_t stale_deliveries = 0;  // By a deposed member, of messages that its successor had removed.
    std::uint64_t upgrades = 0;          // Sites whose feature level was raised under faults.
    std::uint64_t epochs = 0;            // That began with a promotion.

    void add(const Totals& more);
  };

  explicit Ledger(World& world) : world_(world) {}

  // ---- What exists

  std::size_t add_route(Route route);
  Route& route(std::size_t index) { return routes_.at(index); }
  std::array<std::optional<GatewayRoute>, kMaxSites> gateways;  // By the site that sends.
  std::uint64_t max_deliveries = 0;
  // A standby site may be promoted while it is behind. Messages are then only checked to be whole.
  bool expects_disasters = false;

  // ---- What the journals commit

  void on_committed(Server server, LogIndex index, const Entry& entry);
  void on_confirmed(std::size_t site, LogIndex index) { confirmed_.at(site) = index; }

  // ---- Producers

  MessageId add_message(std::size_t site, const std::string& address, std::uint64_t producer,
                        const Fields& fields);
  [[nodiscard]] const std::string& payload_of(MessageId id) const { return messages_.at(id).payload; }
  [[nodiscard]] const std::string& address_of(MessageId id) const { return messages_.at(id).address; }
  void on_sent(MessageId id, ConnectionId connection);
  void on_accepted(MessageId id);
  // The message was refused or rolled back.
  void on_not_stored(MessageId id);

  // A transaction that is about to be committed. It must send a message to a queue, by which its entry is
  // found.
  void add_transaction(std::vector<MessageId> sends, std::vector<CopyId> consumed);

  // ---- Consumers

  ConnectionId on_connected();
  void on_disconnected(ConnectionId connection) { connections_.erase(connection); }
  // Of a delivery to a browser or a volatile subscription. Returns its message, unless it breaks a rule.
  std::optional<MessageId> on_seen(Server server, const Message& message);
  // `route` is empty for a dead-letter or expiry queue.
  std::optional<CopyId> on_delivered(Server server, ConnectionId connection, std::optional<std::size_t> route,
                                     const queues::Delivery& delivery);
  // The consumer no longer holds the copy. `outcome` is empty if a transaction is to decide.
  void on_settled(Server server, const CopyId& id, std::optional<queues::Outcome> outcome);
  void on_settlement_stored(Server server, const CopyId& id, queues::Outcome outcome,
                            std::uint32_t earlier_failures);

  // ---- At the end

  // Describes a copy that must be delivered and has not been accepted, if there is one.
  [[nodiscard]] std::optional<std::string> outstanding() const;
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  using TransactionId = std::size_t;

  // A copy's time in its own queue, or in the dead-letter or expiry queue.
  struct Stay {
    std::uint32_t deliveries = 0;
    Sequence last_delivered_under{};
    std::optional<ConnectionId> holder;
    std::optional<Sequence> accepted_under;  // It may or may not have been committed.
    std::optional<Sequence> removed_under;   // It is known to have left the queue.
    bool consumed = false;                   // An acceptance is known to be committed.
    std::uint32_t stored_failures = 0;
    Sequence failures_stored_under{};
  };

  struct Copy {
    bool required = false;
    bool rejected = false;
    Stay own;
    Stay dead;
  };

  using Copies = std::map<std::size_t, Copy>;  // By route.

  struct Account {
    std::size_t site = 0;
    std::string address;
    std::uint64_t producer = 0;
    Fields fields;
    std::string payload;
    Copies copies;
    bool routed = false;  // Some queue must get it.
    std::uint32_t sends = 0;
    ConnectionId first_connection = 0;
    bool refused = false;
    std::optional<TransactionId> transaction;
    std::array<std::optional<LogIndex>, kMaxSites> committed_at;
  };

  struct Transaction {
    std::vector<MessageId> sends;
    std::vector<CopyId> consumed;
    bool committed = false;
  };

  // Messages with the same key must first be delivered in the order of their IDs: route, producer, priority,
  // group and, across a gateway that orders by producer, the connection.
  using OrderKey = std::tuple<std::size_t, std::uint64_t, std::uint8_t, std::string, ConnectionId>;

  struct GroupOwner {
    ConnectionId connection = 0;
    Sequence sequence{};
  };

  template <typename... Args>
  void violate(fmt::format_string<Args...> format, Args&&... args) {
    if (!expects_disasters) world_.violate(format, std::forward<Args>(args)...);
  }

  Stay& stay_of(const CopyId& id);
  [[nodiscard]] std::string describe(const CopyId& id) const;
  void commit_transaction(Server server, LogIndex index, Transaction& transaction);
  void consume(Server server, const CopyId& id);
  Copies::iterator failed_in_expiry_queue(Server server, Account& account) const;
  void check_own_delivery(Server server, ConnectionId connection, const CopyId& id, std::uint32_t failures);
  void check_order(const CopyId& id);
  void check_dead_delivery(Server server, const CopyId& id, DeadCause cause);

  World& world_;
  std::string expiry_queue_ = config::QueuePolicy().expiry_queue;
  std::vector<Route> routes_;
  std::deque<Account> messages_;
  std::deque<Transaction> transactions_;
  std::array<LogIndex, kMaxSites> confirmed_{};
  std::set<ConnectionId> connections_;
  ConnectionId last_connection_ = 0;
  std::map<OrderKey, MessageId> last_delivered_;
  std::map<std::pair<std::size_t, std::string>, GroupOwner> group_owners_;
  Totals totals_;
};

}  // namespace baton::sim
