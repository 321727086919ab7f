#pragma once

#include <memory>

#include "broker/amqp/incoming_link.h"

namespace baton::amqp {

// Takes messages to one address, or as the anonymous relay to the address in each.
class ProducerLink final : public IncomingLink {
 public:
  using IncomingLink::IncomingLink;

 private:
  Accepted accept(const Frame& attach) override;
  void on_stop(session::Ending ending) override;
  bool make_room(const Piece& piece) override { return producer_->make_room(piece); }
  void on_piece(const Piece& piece, Incoming delivery) override;
  void on_abort() override;
  std::uint64_t room() override { return producer_->credit(); }
  void when_room(Task task) override { producer_->when_credit(std::move(task)); }

  void on_answer(Incoming delivery, const Refused* refused,
                 std::optional<session::TransactionId> transaction);

  std::unique_ptr<session::Producer> producer_;
  bool is_relay_ = false;
  std::optional<session::TransactionId> transaction_;  // Of the message that is arriving.
};

}  // namespace baton::amqp
