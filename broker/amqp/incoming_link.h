#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/amqp/link.h"

namespace baton::amqp {

// A link on which the client sends. It puts messages together from their frames, and gives credit.
class IncomingLink : public Link {
 public:
  using Link::Link;

  void start() override;
  void on_flow(const Frame& frame) override;
  void on_delivery(pn_delivery_t* delivery, const Frame& frame) override;

 protected:
  struct Received {
    pn_delivery_t* delivery = nullptr;
    std::string payload;
    std::optional<std::string> transaction_id;
    std::uint64_t format = 0;
  };

  // Must lead to one answer().
  virtual void on_message(Received received) = 0;
  // How much credit it can have.
  [[nodiscard]] virtual std::uint64_t room() = 0;
  void on_stop(Ending ending) override;

  // Settles the delivery. `fields` is the state's encoded list, if it needs one.
  void answer(pn_delivery_t* delivery, Descriptor state, std::string_view fields = {});
  // A client that has settled already cannot be told so, and loses the link instead.
  void reject(pn_delivery_t* delivery, const Condition& error);

  // Clients do not wait for the outcome of a send in a transaction, so if it fails the commit must too. False
  // if the message belongs to no open transaction.
  bool doom(const Received& received, const std::string& cause);

 private:
  void give_credit();
  Transactions::Open* current_transaction();
  Received take_current();

  Received current_;
  std::uint64_t unanswered_ = 0;
  std::int64_t credit_ = 0;  // Proton's own count rises if the client puts its delivery count back.
  std::int64_t last_grant_ = 0;
  bool has_received_ = false;
  bool awaiting_room_ = false;
};

}  // namespace baton::amqp
