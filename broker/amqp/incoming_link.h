#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/amqp/link.h"
#include "broker/session/producer.h"

namespace baton::amqp {

// A link on which the client sends. It checks the transfers of each delivery, gives credit and answers.
class IncomingLink : public Link {
 public:
  IncomingLink(Channel& channel, const Frame& attach);

  void on_flow(const Frame& frame) override;
  Handled on_transfer(const Frame& frame) override;

 protected:
  using Piece = session::Producer::Piece;

  // What is needed to answer a delivery.
  struct Incoming {
    std::uint32_t id = 0;
    bool settled = false;        // By the client, which then gets no answer.
    bool settle_second = false;  // The client settles first, after our answer.
  };

  // As session::Producer::make_room().
  [[nodiscard]] virtual bool make_room(const Piece& piece) = 0;
  // The last piece must lead to answer(), reject() or fail().
  virtual void on_piece(const Piece& piece, Incoming delivery) = 0;
  // Forgets the pieces so far.
  virtual void on_abort() = 0;
  // How much credit the link can have, and a call once that may have risen.
  [[nodiscard]] virtual std::uint64_t room() = 0;
  virtual void when_room(Task task) = 0;

  void start() override { give_credit(); }
  void answer(Incoming delivery, std::string_view state);
  // A client that cannot be told so, because it has settled already or allows no rejection, loses the link.
  void reject(Incoming delivery, const Condition& error,
              std::optional<session::TransactionId> transaction = {});
  // Of the latest delivery.
  [[nodiscard]] const std::string& tag() const { return tag_; }

 private:
  struct Arriving {
    Incoming delivery;
    std::uint32_t format = 0;
    std::optional<session::TransactionId> transaction;
    bool ignored = false;
  };

  void begin_delivery(const Frame& frame);
  void check_continuation(const Frame& frame, const Piece& piece) const;
  void refuse_delivery(const Arriving& arriving);
  std::uint32_t possible_grant();
  void give_credit();

  const bool settles_second_;
  const bool allows_rejection_;
  std::optional<Arriving> arriving_;
  std::string tag_;
  std::uint32_t delivery_count_;
  std::uint32_t credit_ = 0;
  std::uint32_t last_grant_ = 0;
  bool has_received_ = false;
  bool awaiting_room_ = false;
};

}  // namespace baton::amqp
