#include "broker/session/transactions.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/queues/consuming.h"
#include "broker/session/client.h"

namespace baton::session {
namespace {

constexpr std::uint64_t kTransactionBytes = 512;
// What the queue and the entry keep for each.
constexpr std::uint64_t kSettlementBytes = 256;

}  // namespace

TransactionId Transactions::begin(const void* owner) {
  if (open_.size() >= client_.limits().max_links)
    throw Refused(Refused::Why::kLimit, "the connection has {} open transactions (limits.max_links)",
                  open_.size());
  Open transaction{.owner = owner,
                   .work = {.sender = client_.sender_},
                   .overhead = client_.memory().reserve(0),
                   .record = client_.reserve_record(kTransactionBytes + client_.id().size())};
  const TransactionId id{++last_id_};
  open_.emplace(id, std::move(transaction));
  return id;
}

bool Transactions::make_room() { return !client_.wait_for_journal(); }

Transactions::Open* Transactions::find(TransactionId id) {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second;
}

bool Transactions::doom(TransactionId id, const std::string& cause) {
  Open* transaction = find(id);
  if (transaction != nullptr) doom(*transaction, cause);
  return transaction != nullptr;
}

// Its messages can never be stored, so their memory is freed at once. The deliveries that it settled stay
// with the client until the rollback, because the application still takes them for its own.
void Transactions::doom(Open& transaction, const std::string& cause) {
  if (transaction.failure.empty()) transaction.failure = cause;
  transaction.work.messages = std::vector<Message>();
  transaction.overhead.resize((transaction.work.settlements.size() + transaction.acquirers.size()) *
                              kSettlementBytes);
  bytes_ -= transaction.bytes;
  client_.intake().release(std::exchange(transaction.bytes, 0));
}

void Transactions::doom_all(const std::string& cause) {
  for (auto& [id, transaction] : open_)
    if (transaction.bytes > 0) doom(transaction, cause);
}

void Transactions::review_rights() {
  const auto allowed = [this](const Message& message) {
    return client_.has_right(config::Right::kSend, message.address);
  };
  for (auto& [id, transaction] : open_)
    if (!std::ranges::all_of(transaction.work.messages, allowed))
      doom(transaction, "its user has lost the right to send one of its messages");
}

void Transactions::check_room(std::uint64_t bytes) const {
  if (const std::uint64_t limit = client_.limits().max_transaction_size; bytes_ + bytes > limit)
    throw Refused(Refused::Why::kLimit, "open transactions may hold {} bytes (limits.max_transaction_size)",
                  limit);
  if (const std::uint64_t limit = client_.memory().largest_item(); client_.intake().kept() + bytes > limit)
    throw Refused(Refused::Why::kLimit, "open transactions may hold {}, a quarter of limits.max_memory",
                  format_bytes(limit));
}

void Transactions::count(Open& transaction, std::uint64_t bytes, std::uint64_t payload_bytes) {
  transaction.bytes += bytes;
  transaction.overhead.resize(transaction.overhead.bytes() + bytes - payload_bytes);
  bytes_ += bytes;
  client_.intake().keep(bytes);
}

void Transactions::add(Open& transaction, Message message) {
  if (!transaction.failure.empty()) return;
  const std::uint64_t size = sizeof message + message.variable_bytes();
  check_room(size);
  count(transaction, size, message.payload.size());
  transaction.work.messages.push_back(std::move(message));
}

bool Transactions::count_record(Open& transaction) {
  try {
    check_room(kSettlementBytes);
  } catch (const Refused& refused) {
    doom(transaction, refused.what());
  }
  if (transaction.failure.empty()) {
    count(transaction, kSettlementBytes, 0);
  } else if (transaction.overhead.bytes() < client_.memory().largest_item() / 64) {
    transaction.overhead.resize(transaction.overhead.bytes() + kSettlementBytes);
  } else {
    return false;
  }
  return true;
}

bool Transactions::add(Open& transaction, std::uint64_t consumer, queues::Receipt receipt,
                       queues::Outcome outcome) {
  if (!count_record(transaction)) {
    client_.queues().consuming().settle(receipt, queues::Outcome::kFailed);
    return false;
  }
  transaction.consumers.insert(consumer);
  transaction.work.settlements.emplace_back(receipt, outcome);
  return true;
}

Transactions::Open Transactions::take(TransactionId id) {
  auto node = open_.extract(id);
  if (!node) throw Refused(Refused::Why::kNoTransaction, "that transaction is not open");
  Open& transaction = node.mapped();
  bytes_ -= transaction.bytes;
  client_.intake().release(transaction.bytes);
  if (transaction.failure.empty() && transaction.partly_sent > 0)
    transaction.failure = "one of its messages had come only in part";
  return std::move(transaction);
}

void Transactions::commit(TransactionId id, const Answer& done) {
  Open transaction = take(id);
  if (!transaction.failure.empty()) {
    undo(transaction);
    // The answer must not overtake that of an earlier commit.
    return client_.when_confirmed(
        [done, refused = Refused(Refused::Why::kConflict, "{}", transaction.failure)] { done(&refused); });
  }
  client_.queues().publishing().commit(
      std::move(transaction.work), [tasks = std::move(transaction.when_ended), done](const Refused* refused) {
        for (const auto& task : tasks) task(refused == nullptr);
        done(refused);
      });
}

void Transactions::undo(Open& transaction) {
  client_.queues().publishing().roll_back(std::move(transaction.work));
  for (const auto& task : transaction.when_ended) task(false);
}

void Transactions::roll_back(TransactionId id) {
  Open transaction = take(id);
  undo(transaction);
}

void Transactions::undo_now(TransactionId id, const std::string& cause) {
  Open& transaction = open_.at(id);
  client_.queues().publishing().roll_back(std::exchange(transaction.work, {}));
  doom(transaction, cause);
}

Transactions::Part Transactions::detach(TransactionId id) {
  Open transaction = take(id);
  return {std::move(transaction.work), transaction.bytes, std::move(transaction.overhead),
          std::move(transaction.failure)};
}

void Transactions::roll_back_all_of(const void* owner) {
  std::vector<TransactionId> ids;
  for (const auto& [id, transaction] : open_)
    if (transaction.owner == owner) ids.push_back(id);
  for (const TransactionId id : ids) roll_back(id);
}

std::set<std::uint64_t> Transactions::roll_back_all() {
  std::set<std::uint64_t> consumers;
  while (!open_.empty()) {
    Open transaction = take(open_.begin()->first);
    undo(transaction);
    consumers.merge(transaction.consumers);
  }
  return consumers;
}

}  // namespace baton::session
