#include "tests/faults/actor.h"

#include <algorithm>

#include "tests/faults/bodies.h"

namespace baton::faults {

void Actor::end_turn() {
  const Turn turn = std::exchange(turn_, {});
  if (edges_at_start_ % 2 == 0 && edges_at_start_ == recording_.disaster_edges) return;

  const std::lock_guard lock(recording_.mutex);
  History& history = recording_.history;
  const auto doubt = [](Fate& fate) {
    if (fate == Fate::kDone) fate = Fate::kInDoubt;
  };
  for (const MessageId& id : turn.sent) {
    history.sends.at(id).sent_in_disaster = true;
    doubt(history.sends.at(id).fate);
  }
  for (const MessageId& id : turn.delivered)
    if (history.sends.contains(id)) history.sends.at(id).delivered_in_disaster = true;
  for (const TransactionId id : turn.transactions) doubt(history.transactions.at(id));
}

std::vector<MessageId> Actor::new_messages(std::size_t count, const Send& send) {
  std::vector<MessageId> ids(count);
  const std::lock_guard lock(recording_.mutex);
  for (MessageId& id : ids) (recording_.history.sends[id = {name_, next_number_++}] = send).time = wall_now();
  std::ranges::copy(ids, std::back_inserter(turn_.sent));
  return ids;
}

std::vector<MessageId> Actor::messages_to_resend(std::size_t count, const Send& send) {
  if (unaccepted_.empty()) {
    resending_ = new_messages(count, send);
  } else {
    turn_.sent = resending_;
  }
  unaccepted_ = {resending_.begin(), resending_.end()};
  return resending_;
}

void Actor::note_send(const MessageId& id, Fate fate) {
  const std::lock_guard lock(recording_.mutex);
  Send& send = recording_.history.sends.at(id);
  // A failure says nothing about an earlier attempt, or a later one.
  if (fate != Fate::kDone && unaccepted_.contains(id)) {
    send.refused_once = send.refused_once || fate == Fate::kRefused;
    return;
  }
  send.fate = fate;
  unaccepted_.erase(id);
}

void Actor::note_delivery(const std::string& body, Delivery delivery) {
  delivery.message = turn_.delivered.emplace_back(id_of(body));
  delivery.time = wall_now();
  const std::lock_guard lock(recording_.mutex);
  recording_.history.deliveries.push_back(std::move(delivery));
}

TransactionId Actor::new_transaction() {
  const std::lock_guard lock(recording_.mutex);
  recording_.history.transactions.push_back(Fate::kRefused);
  return turn_.transactions.emplace_back(recording_.history.transactions.size() - 1);
}

void Actor::note_transaction(TransactionId id, Fate fate) {
  if (fate == Fate::kDone) committed_.insert(id);
  const std::lock_guard lock(recording_.mutex);
  recording_.history.transactions.at(id) = fate;
}

}  // namespace baton::faults
