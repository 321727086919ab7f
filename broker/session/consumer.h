#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/queues/consuming.h"
#include "broker/session/download.h"
#include "broker/session/subscription_name.h"
#include "broker/session/transactions.h"

namespace baton::session {

// How a consumer or a client ends.
enum class Ending {
  kOrderly,  // The client has settled what its application saw, and only prefetched the rest.
  kLost,     // The application may have seen any of the unsettled deliveries.
};

struct SubscribeRequest {
  std::string address;  // Empty to take up `subscription` as it is stored.
  AddressKind kind = AddressKind::kAny;
  std::string selector;
  bool browse = false;  // On a queue: look without taking.
  std::int32_t priority = 0;
  // The application gets a message with its first piece, and may settle it while it reads the rest.
  bool streams = false;
  // The client may wait for so many deliveries before it settles any, so holding back sooner could stop it
  // for good.
  std::uint64_t settles_after = 0;

  // These two count only on a topic.
  std::optional<Subscription> subscription;
  bool no_local = false;  // Leaves out what is sent under this client's ID.
};

// Names a delivery. The protocol chooses it, and each of a consumer's is greater than the one before.
using Tag = std::uint64_t;

struct Settlement {
  queues::Outcome outcome = queues::Outcome::kAccepted;
  std::optional<TransactionId> transaction;
  bool not_again_here = false;  // This consumer is not to get the message again.
};

// Takes messages from a queue or a topic for one client, and keeps track of those that are not settled. Made
// by Client::subscribe().
class Consumer final : private queues::Consumer {
 public:
  // The protocol's side. No call comes from inside a call to this consumer, unless it says so.
  class Sink {
   public:
    virtual ~Sink() = default;

    // After answering false, it gets nothing until wake() or drain().
    [[nodiscard]] virtual bool ready() = 0;
    [[nodiscard]] virtual Tag next_tag() = 0;
    virtual void deliver(Tag tag, const queues::Delivery& delivery) = 0;
    // Answers drain(), perhaps inside that call: nothing more can be delivered for now.
    virtual void on_drained() = 0;
    // The transaction that acquired this delivery has rolled back, so the message is back in its queue.
    virtual void on_taken_back(Tag tag) = 0;
    // The consumer is ending, and no longer holds this delivery. It comes inside end().
    virtual void on_given_back(Tag tag) = 0;
    // The broker has ended this consumer, for example because its queue was deleted.
    virtual void on_ended(const Refused& cause) = 0;
  };

  Consumer(Client& client, const SubscribeRequest& request, Sink& sink);
  ~Consumer() override;

  // The address and the selector in use. They are news to a client that took up a stored subscription.
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::string& stored_selector() const { return stored_selector_; }
  [[nodiscard]] bool on_topic() const { return on_topic_; }
  [[nodiscard]] bool browsing() const { return browsing_; }

  // The client's credit for this consumer has become that much.
  void note_credit(queues::Prefetch credit);

  // The sink may be ready. A new consumer delivers nothing before one of these two.
  void wake();
  void drain();

  // Makes the following deliveries part of that transaction, until it ends, or of none. Throws Refused if it
  // is not open, or is full.
  void acquire_in(std::optional<TransactionId> transaction);
  [[nodiscard]] std::optional<TransactionId> acquiring_in() const;

  // For a streamed message, inside Sink::deliver(). If the journal lacks a part, the delivery counts as
  // failed and the consumer is ended.
  [[nodiscard]] std::unique_ptr<Download> download(const Message& message, Download::Form form,
                                                   Task on_ready);

  // For a message that goes out in pieces: call it after each, with whether more are to come. Unless it
  // streams, the application cannot have seen a message that is not whole.
  void note_piece_sent(bool more);

  [[nodiscard]] bool holds(Tag tag) const { return held_.contains(tag); }
  // The oldest delivery that it holds, if any.
  [[nodiscard]] std::optional<Tag> first_held() const {
    return held_.empty() ? std::nullopt : std::optional(held_.begin()->first);
  }
  // Whether an open transaction has acquired that delivery. Its settlement then belongs to that transaction.
  [[nodiscard]] bool is_acquired(Tag tag) const;
  // It must hold the delivery. If `stored` is given, it is called when the settlement is committed or its
  // transaction has ended, perhaps inside this call, and until then the delivery counts as unsettled. If the
  // transaction is not open, the delivery counts as failed and Refused is thrown.
  void settle(Tag tag, const Settlement& settlement, Task stored = {});

  // Gives back what it holds. Only the first call counts, and only unsubscribe() may follow.
  void end(Ending ending) { end(ending, false); }
  // After end(): deletes its durable subscription, if it has one. Throws Refused if that has other consumers.
  void unsubscribe();

 private:
  friend class Client;

  struct Held {
    queues::Receipt receipt;
    std::optional<TransactionId> acquired_in;
  };

  bool ready() override;
  void deliver(queues::Delivery delivery) override;
  void on_drained() override { sink_.on_drained(); }
  void on_queue_deleted() override;
  void on_held_too_long(Duration limit) override;
  [[nodiscard]] queues::Prefetch prefetch() const override { return prefetch_; }

  [[nodiscard]] std::string id() const;
  [[nodiscard]] queues::Holding unsettled() const;

  queues::ConsumeRequest resolve(const SubscribeRequest& request);
  [[nodiscard]] bool may_hold_more();
  Task counted_until_called(Task stored);
  void on_acquisition_ended(TransactionId transaction, bool committed);
  void end(Ending ending, bool rolled_back);
  void fail(const Refused& cause);
  void on_part_missing(Tag tag);
  void review_right();
  // The size of the message that is going out, if no piece of it has left since then.
  [[nodiscard]] std::uint64_t unsent_since(Instant since) const;

  Client& client_;
  Sink& sink_;
  const std::uint64_t number_;
  const bool streams_;
  const std::uint64_t settles_after_;
  Handle record_;
  std::list<Consumer*>::iterator place_;
  std::string address_;
  std::string stored_selector_;
  std::string durable_queue_;
  std::string selector_;
  queues::Prefetch prefetch_;
  bool on_topic_ = false;
  bool browsing_ = false;

  std::unique_ptr<queues::Feed> feed_;  // Null once it has ended.
  bool draining_ = false;
  bool has_settled_ = false;
  Handle awaiting_settlement_;
  std::map<Tag, Held> held_;
  std::uint64_t settling_ = 0;  // Deliveries whose `stored` has not been called yet.
  std::optional<TransactionId> acquiring_in_;

  Tag latest_tag_ = 0;
  std::uint64_t latest_bytes_ = 0;
  std::optional<Instant> latest_piece_at_;  // Empty when the latest delivery has gone out whole.

  Lifetime lifetime_;
};

}  // namespace baton::session
