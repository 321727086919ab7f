#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "broker/amqp/link.h"
#include "broker/message/payload.h"

namespace baton::amqp {

// A link on which the client receives from a queue or a subscription, or browses.
class ConsumerLink final : public Link, private queues::Consumer {
 public:
  using Link::Link;
  ~ConsumerLink() override { client().unsettled -= settling_later_.size(); }

  void attach(const Frame& frame) override;
  void start() override;
  void on_flow(const Frame& frame) override;
  void on_delivery(pn_delivery_t* delivery, const Frame& frame) override;

 private:
  // A large message goes out in pieces, as the client reads them.
  struct Sending {
    pn_delivery_t* delivery = nullptr;
    MessagePtr message;
    Outgoing payload;  // Its `rest` is what is left.
    std::size_t head_sent = 0;
  };

  struct Unsettled {
    queues::Receipt receipt;
    std::uint64_t tag = 0;  // Gives the order of delivery.
  };

  bool ready() override;
  void deliver(queues::Delivery delivery) override;
  void on_drained() override;
  void on_queue_deleted() override;
  void on_stop(Ending ending) override;

  queues::ConsumeRequest request_for_source(const Frame& frame);
  queues::ConsumeRequest request_for_stored_subscription(const Frame& frame);
  void resume();
  void answer_flow();
  bool all_sent();
  bool can_send();
  void wait_for_output();
  void send_piece();
  void send_pieces();

  static std::optional<queues::Outcome> outcome_of(const Value& state);
  queues::Receipt take_unsettled(pn_delivery_t* delivery);
  void settle(pn_delivery_t* delivery, Descriptor outcome);
  Task settle_later(pn_delivery_t* delivery, Descriptor outcome, std::string_view transaction_id);

  std::unique_ptr<queues::Feed> feed_;
  std::string durable_subscription_;
  bool browsing_ = false;
  bool presettles_ = false;
  std::optional<queues::Outcome> default_outcome_;

  bool started_ = false;
  bool queue_deleted_ = false;
  bool awaiting_output_ = false;
  bool owes_flow_ = false;  // For a drain or an echo.
  std::uint32_t delivery_count_ = 0;
  std::uint64_t last_tag_ = 0;
  std::optional<Sending> sending_;
  std::unordered_map<pn_delivery_t*, Unsettled> unsettled_;
  std::unordered_map<pn_delivery_t*, std::string> settling_later_;  // With the transaction's ID, if any.
};

}  // namespace baton::amqp
