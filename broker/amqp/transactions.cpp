#include "broker/amqp/transactions.h"

#include <algorithm>
#include <utility>

namespace baton::amqp {

std::string Transactions::declare(const void* coordinator, const std::string& sender) {
  if (open_.size() >= limits_.max_links)
    throw Refused(Refused::Why::kLimit, "the connection has {} open transactions (limits.max_links)",
                  open_.size());
  std::string id = std::to_string(++last_id_);
  open_[id] = {.coordinator = coordinator, .work = {.sender = sender}};
  return id;
}

Transactions::Open* Transactions::find(std::string_view id) {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second;
}

bool Transactions::doom(std::string_view id, const std::string& cause) {
  Open* transaction = find(id);
  if (transaction != nullptr && transaction->failure.empty()) transaction->failure = cause;
  return transaction != nullptr;
}

void Transactions::review_sends(const std::function<bool(std::string_view address)>& allowed) {
  for (const auto& [id, transaction] : open_)
    if (!std::ranges::all_of(transaction.work.messages, allowed, &Message::address))
      doom(id, "its user has lost the right to send one of its messages");
}

void Transactions::count(Open& transaction, std::uint64_t bytes) {
  transaction.bytes += bytes;
  bytes_ += bytes;
}

void Transactions::add(Open& transaction, Message message) {
  const std::uint64_t size = sizeof message + message.variable_bytes();
  if (bytes_ + size > limits_.max_transaction_size)
    throw Refused(Refused::Why::kLimit, "open transactions may hold {} bytes (limits.max_transaction_size)",
                  limits_.max_transaction_size);
  count(transaction, size);
  transaction.work.messages.push_back(std::move(message));
}

void Transactions::add(Open& transaction, const void* consumer, queues::Receipt receipt,
                       queues::Outcome outcome) {
  // What the queue and the entry keep for each.
  constexpr std::uint64_t kSettlementBytes = 256;
  if (bytes_ + kSettlementBytes > limits_.max_transaction_size) {
    transaction.failure = "it has outgrown limits.max_transaction_size";
    return queues_.consuming().settle(receipt, queues::Outcome::kFailed);
  }
  count(transaction, kSettlementBytes);
  transaction.consumers.insert(consumer);
  transaction.work.settlements.emplace_back(receipt, outcome);
}

Transactions::Open Transactions::take(std::string_view id) {
  Open transaction = std::move(open_.extract(open_.find(id)).mapped());
  bytes_ -= transaction.bytes;
  return transaction;
}

void Transactions::commit(std::string_view id, const std::function<void(const Refused* refused)>& done) {
  if (!find(id)->unfinished.empty()) doom(id, "one of its messages had come only in part");
  Open transaction = take(id);
  if (!transaction.failure.empty()) {
    undo(transaction);
    return queues_.when_confirmed(
        [done, refused = Refused(Refused::Why::kConflict, "{}", transaction.failure)] { done(&refused); });
  }
  queues_.publishing().commit(std::move(transaction.work),
                              [tasks = std::move(transaction.when_discharged), done](const Refused* refused) {
                                for (const Task& task : tasks) task();
                                done(refused);
                              });
}

void Transactions::undo(Open& transaction) {
  queues_.publishing().roll_back(std::move(transaction.work));
  for (const Task& task : transaction.when_discharged) task();
}

void Transactions::roll_back(std::string_view id) {
  Open transaction = take(id);
  undo(transaction);
}

void Transactions::roll_back_all_of(const void* coordinator) {
  std::vector<std::string> ids;
  for (const auto& [id, transaction] : open_)
    if (transaction.coordinator == coordinator) ids.push_back(id);
  for (const std::string& id : ids) roll_back(id);
}

std::set<const void*> Transactions::roll_back_all() {
  std::set<const void*> consumers;
  while (!open_.empty()) {
    Open transaction = take(open_.begin()->first);
    undo(transaction);
    consumers.merge(transaction.consumers);
  }
  return consumers;
}

}  // namespace baton::amqp
