#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "broker/session/clients.h"
#include "broker/session/connection_status.h"
#include "broker/session/consumer.h"
#include "broker/session/destinations.h"
#include "broker/session/name_options.h"
#include "broker/session/producer.h"
#include "broker/session/transactions.h"
#include "broker/session/transport.h"
#include "broker/session/wait_list.h"

namespace baton::session {

struct Connecting {
  std::string protocol;  // Its name for the log.
  Address remote;
  bool encrypted = false;
};

// One connection, whatever its protocol: who it is, what it may do, and what it holds. A protocol turns bytes
// into calls on this class and on the producers, consumers and transactions that it gives out.
//
// A call either throws Refused, having changed nothing, or takes effect.
class Client {
 public:
  // Call Clients::make_room_for_connection() first. `access` is that of the listener.
  Client(Clients& clients, Access& access, Transport& transport, const Connecting& connecting);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // Its producers and consumers must be gone. Without leave() it gives nothing back to the queues, which is
  // right only when the member steps down.
  ~Client();

  // ---- The handshake

  [[nodiscard]] bool must_log_in() const { return !access_.allows_anonymous(); }
  // Answers later. Once the client is open, this only checks a password again, and accepts no other user.
  void log_in(const std::string& user, const std::string& password, std::function<void(Login)> done);
  // The user whom a verified certificate with that subject stands for, or empty.
  [[nodiscard]] std::string user_of_certificate(const std::string& subject) const {
    return access_.user_of_certificate(subject);
  }
  // Logs that user in.
  void accept_certificate_of(const std::string& user) { on_login(user, Login::kAccepted); }
  // Counts and logs a login that the protocol refuses itself, as for an unknown mechanism.
  void refuse_login(std::string_view cause);
  // Admits the client. An ID that is in use is refused with kConflict.
  void open(const std::string& id, IdClaim claim);
  // The same for a client that may name its ID later.
  void open();

  // ---- Once it is open

  // Only while it has no ID. Throws Refused with kConflict if the ID is in use.
  void claim_id(const std::string& id);
  void release_id();
  // The name under which no-local subscriptions know its messages. It follows the ID.
  void send_as(const std::string& sender) { sender_ = sender; }

  // An empty address makes a producer whose messages each name their own.
  [[nodiscard]] std::unique_ptr<Producer> produce(const std::string& address, AddressKind kind,
                                                  std::function<void(const Refused&)> on_ended);
  [[nodiscard]] std::unique_ptr<Consumer> subscribe(const SubscribeRequest& request, Consumer::Sink& sink);
  [[nodiscard]] Transactions& transactions() { return transactions_; }
  [[nodiscard]] Destinations destinations() { return Destinations(*this); }

  // Makes a queue or topic that lasts until it is deleted or the client leaves, and returns its name. Anyone
  // may send to it. With `is_private`, only this client may consume from it.
  // `name` is as for Consuming::create_temporary().
  std::string create_temporary(AddressKind kind, bool is_private, const std::string& name = {});
  [[nodiscard]] bool owns_temporary(std::string_view address) const { return temporaries_.contains(address); }
  void delete_temporary(const std::string& address);

  // These call `task` once all that any client has done so far is committed, or may be confirmed to
  // producers.
  void when_committed(Task task) { queues().when_committed(std::move(task)); }
  void when_confirmed(Task task) { queues().when_confirmed(std::move(task)); }

  // Rolls back, ends every producer and consumer, and frees the ID. Only the first call counts.
  void leave(Ending ending);

  // ---- Memory

  // Counts the memory of something that lasts as long as the client likes, such as a link, until the handle
  // is dropped. Throws Refused if such records already fill their share of limits.max_memory.
  [[nodiscard]] Handle reserve_record(std::uint64_t bytes);
  // The same from a further, small share, for what a protocol must keep of a request that reserve_record()
  // has refused. If this is refused too, the protocol closes the connection.
  [[nodiscard]] Handle reserve_refusal(std::uint64_t bytes);
  [[nodiscard]] MemoryBudget& memory() { return queues().memory(); }
  [[nodiscard]] Intake::Account& intake() { return intake_; }
  // Whether it may take so many bytes for a moment, as to convert a message. If not, `then` is called once it
  // is worth asking again.
  [[nodiscard]] bool may_borrow(std::uint64_t bytes, Task then);
  // The same for storing a message.
  [[nodiscard]] bool may_store(Task then);
  // The bytes that wait for the client to read them. `some_left` says that it has read some since the last
  // call.
  void set_unread_output(std::uint64_t bytes, bool some_left);

  // ---- For operators

  // No other connection has it, not even after a failover. Empty until it is open.
  [[nodiscard]] const std::string& connection_id() const { return connection_id_; }
  [[nodiscard]] ConnectionStatus status() const;
  [[nodiscard]] ConnectionLinks links() const;
  // `name` is a queue or an address.
  [[nodiscard]] bool has_link_to(std::string_view name) const;
  // What it holds goes back to the queues, as when a connection is lost.
  void close_for_operator();

  // ---- For the log

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& user() const { return user_; }
  [[nodiscard]] const std::string& protocol() const { return protocol_; }
  // With the port and the client ID.
  [[nodiscard]] std::string description() const;
  // Only the host and the user, which stay the same when it reconnects. For warnings that must not repeat.
  [[nodiscard]] std::string origin() const;

  [[nodiscard]] Clients& clients() const { return clients_; }

 private:
  friend class Clients;
  friend class Consumer;
  friend class Destinations;
  friend class Producer;
  friend class Transactions;
  friend class XaSession;

  [[nodiscard]] queues::Queues& queues() const { return clients_.queues_; }
  [[nodiscard]] const config::Limits& limits() const { return clients_.limits_; }

  void admit(std::uint64_t id_bytes, bool replaces_another);
  void take_id(const std::string& id, IdClaim claim);
  void on_login(const std::string& user, Login login);
  [[nodiscard]] bool has_right(config::Right right, std::string_view address) const;
  void check_right(config::Right right, std::string_view address) const;
  void check_may_consume(std::string_view address, bool browses = false) const;
  // Throws Refused if using the name would create something, and the user may not.
  void check_may_create_by_use(std::string_view name, AddressKind kind, bool sending) const;
  // Takes Artemis's options off the name. Empty if it has none, or an address has that very name.
  [[nodiscard]] std::optional<NameOptions> take_options(std::string& name) const;
  void check_link_count() const;
  Handle reserve_record_below(std::uint64_t bytes, std::uint64_t limit);
  void review_access();

  // Holds the input until the returned task runs.
  Task hold_input();
  // True if too much is on its way to the disk. The input is then held until that has changed.
  bool wait_for_journal();

  // Counts deliveries and sends that are not settled. They share a part of the budget.
  void count_pending(std::int64_t change);
  [[nodiscard]] bool pending_fill_their_share(std::uint64_t shares = 1) const;
  void count_unsettled(std::int64_t change);

  void evict(const std::string& cause);
  void give_up_memory();
  [[nodiscard]] std::uint64_t stalled_output(Duration patience) const;
  void close_for_not_reading();

  Clients& clients_;
  Access& access_;
  Transport& transport_;
  const std::string protocol_;
  const std::string remote_;
  const std::string source_;
  const bool encrypted_;
  std::list<Client*>::iterator place_;
  Handle handshake_;
  Handle login_;
  Handle record_;
  std::string connection_id_;
  WallTime connected_at_{};
  std::string user_;
  std::string id_;
  std::string sender_;
  bool has_id_ = false;
  bool logged_in_ = false;
  bool open_ = false;
  bool left_ = false;
  bool evicted_ = false;

  Intake::Account intake_;
  Reservation pending_memory_;
  Reservation output_memory_;
  Instant output_moved_at_{};

  std::list<Producer*> producers_;  // Those that have not ended.
  std::list<Consumer*> consumers_;
  std::uint64_t last_consumer_ = 0;
  std::uint64_t unsettled_ = 0;  // Deliveries, over all consumers.
  WaitList awaiting_settlement_;
  bool warned_of_unsettled_ = false;
  std::map<std::string, Handle, std::less<>> temporaries_;
  Transactions transactions_{*this};
  Lifetime lifetime_;
};

}  // namespace baton::session
