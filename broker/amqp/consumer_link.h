#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "broker/amqp/delivery_state.h"
#include "broker/amqp/link.h"
#include "broker/message/payload.h"
#include "broker/session/consumer.h"

namespace baton::amqp {

// A link on which the client receives from a queue or a subscription, or browses.
class ConsumerLink final : public Link, private session::Consumer::Sink {
 public:
  ConsumerLink(Channel& channel, const Frame& attach);
  ~ConsumerLink() override;

  void on_flow(const Frame& frame) override;
  Handled on_transfer(const Frame& frame) override;
  // For a delivery that the channel tracks. Returns false if a transaction cannot take it, because it has
  // been settled elsewhere.
  bool on_disposition(session::Tag delivery, const DeliveryState& state, bool settled);

 private:
  // A message goes out in pieces, as the client reads them.
  struct Sending {
    session::Tag delivery = 0;
    MessagePtr message;
    Outgoing payload;  // What is left of it.
    std::size_t head_sent = 0;
    std::optional<session::TransactionId> acquired_in;
    bool aborted = false;
    std::unique_ptr<session::Download> download;  // What follows `payload` in a streamed message.

    [[nodiscard]] bool payload_sent() const {
      return head_sent == payload.head.size() && payload.rest.empty();
    }
    // Whether its next piece is in memory.
    [[nodiscard]] bool ready() const { return !download || !payload_sent() || download->ready(); }
  };

  // A delivery that the client has decided, and that we settle once that is stored.
  struct Settling {
    std::optional<session::TransactionId> transaction;
    bool settled_by_client = false;
  };

  Accepted accept(const Frame& attach) override;
  void on_stop(session::Ending ending) override;
  void on_closed() override { consumer_->unsubscribe(); }

  bool ready() override;
  session::Tag next_tag() override;
  void deliver(session::Tag tag, const queues::Delivery& delivery) override;
  void on_drained() override;
  void on_taken_back(session::Tag tag) override;
  void on_given_back(session::Tag tag) override;
  void on_ended(const Refused& cause) override { fail(Condition(cause)); }

  Accepted take_up_subscription(const Frame& attach);
  [[nodiscard]] session::Subscription subscription(bool global) const;
  void resume();
  void answer_flow();
  bool can_send();
  void send_pieces();
  void send_piece();
  void abort_sending(session::Tag delivery);
  Task settle_later(session::Tag delivery, const DeliveryState& state);

  const bool presettles_;
  const std::uint64_t max_message_size_;
  queues::Outcome default_outcome_ = queues::Outcome::kFailed;

  std::uint32_t delivery_count_ = 0;
  std::uint32_t credit_ = 0;
  bool drain_ = false;
  bool owes_flow_ = false;  // For a drain or an echo.
  Handle waiting_to_send_;
  std::optional<Sending> sending_;
  std::map<session::Tag, Settling> settling_;
  std::unique_ptr<session::Consumer> consumer_;
};

}  // namespace baton::amqp
