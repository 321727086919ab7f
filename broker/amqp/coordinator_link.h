#pragma once

#include <cstdint>
#include <string>

#include "broker/amqp/incoming_link.h"

namespace baton::amqp {

// Declares and discharges local transactions.
class CoordinatorLink final : public IncomingLink {
 public:
  using IncomingLink::IncomingLink;

 private:
  Accepted accept(const Frame& attach) override;
  void on_stop(session::Ending ending) override;
  bool make_room(const Piece& piece) override;
  void on_piece(const Piece& piece, Incoming delivery) override;
  void on_abort() override { request_ = std::string(); }
  std::uint64_t room() override;
  void when_room(Task task) override { peer().client.when_confirmed(std::move(task)); }

  void declare(Incoming delivery, const Value& request);
  void discharge(Incoming delivery, const Value& request);

  std::string request_;           // Its pieces so far.
  std::uint64_t unanswered_ = 0;  // Commits, and the declares behind them.
};

}  // namespace baton::amqp
