#include "tests/sim/receiver.h"

#include <vector>

namespace baton::sim {

void Receiver::on_connected(Connection& connection) {
  committing_ = false;
  connection.subscribe(options_.source, options_.prefetch);
}

queues::Outcome Receiver::outcome_of(const Connection::Delivery& delivery) {
  using enum queues::Outcome;
  if (!options_.troubled || !delivery.copy || delivery.copy->dead) return kAccepted;
  if (delivery.copy->message % 19 == 0) return kRejected;
  if (delivery.copy->message % 23 == 0 || world().chance(5)) return kFailed;
  return world().chance(5) ? kReleased : kAccepted;
}

void Receiver::act(Connection& connection) {
  if (!options_.replies_to.empty()) return transact(connection);
  for (auto count = 1 + world().below(20); count > 0; --count) {
    const auto delivery = connection.take();
    if (!delivery) return;
    connection.settle(*delivery, outcome_of(*delivery), world().chance(60));
  }
}

void Receiver::transact(Connection& connection) {
  auto delivery = committing_ ? std::nullopt : connection.take();
  if (!delivery) return;
  connection.begin();
  std::vector<Ledger::CopyId> consumed;
  std::vector<MessageId> replies;
  for (; delivery; delivery = world().chance(85) ? connection.take() : std::nullopt) {
    consumed.push_back(delivery->copy.value());
    connection.settle(*delivery, queues::Outcome::kAccepted, false);
    if (!replies.empty() && world().chance(70)) continue;
    replies.push_back(ledger().add_message(site(), options_.replies_to, number_, {.body_bytes = 10}));
    connection.send(replies.back(), AddressKind::kQueue);
  }
  if (options_.troubled && world().chance(15)) return connection.roll_back(replies);

  ledger().add_transaction(replies, consumed);
  committing_ = true;
  connection.commit(replies, while_connected([this, replies](bool stored) {
                      committing_ = false;
                      if (stored) return;
                      for (const MessageId id : replies) ledger().on_not_stored(id);
                    }));
}

}  // namespace baton::sim
