#include "broker/session/xa_transactions.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "broker/session/client.h"
#include "broker/session/xa_session.h"

namespace baton::session {
namespace {

constexpr std::uint64_t kOpenXaBytes = 2 * kKiB;

}  // namespace

XaTransactions::Open* XaTransactions::find(const std::string& xid) {
  const auto found = open_.find(xid);
  return found == open_.end() ? nullptr : &found->second;
}

void XaTransactions::check_room(std::uint64_t bytes) const {
  if (const std::uint64_t limit = queues_.memory().largest_item(); bytes_ + bytes > limit)
    throw Refused(Refused::Why::kLimit,
                  "XA transactions that are not prepared may hold {}, a quarter of limits.max_memory",
                  format_bytes(limit));
}

XaTransactions::Open& XaTransactions::begin(const std::string& xid, const Client& client, Duration timeout) {
  check_room(kOpenXaBytes);
  bytes_ += kOpenXaBytes;
  Open& transaction = open_[xid];
  transaction.user = client.user();
  transaction.client = client.description();
  transaction.bytes = kOpenXaBytes;
  transaction.overhead = queues_.memory().reserve(kOpenXaBytes);
  transaction.timeout = loop_.after(timeout, [this, xid, timeout] {
    const XaResult why{XaCode::kTimedOut, "it was not prepared within " + format_duration(timeout)};
    log::warning("Rolled back the XA transaction {} of client {}: {}", xid, find(xid)->client, why.cause);
    roll_back(std::string(xid), why);
  });
  return transaction;
}

void XaTransactions::add(Open& transaction, Transactions::Part part) {
  try {
    check_room(part.bytes);
    if (const std::uint64_t limit = limits_.max_transaction_size;
        transaction.bytes + part.bytes > limit + kOpenXaBytes)
      throw Refused(Refused::Why::kLimit, "a transaction may hold {} bytes (limits.max_transaction_size)",
                    limit);
  } catch (const Refused& refused) {
    part.failure = refused.what();
  }
  if (transaction.failure.empty()) transaction.failure = part.failure;
  if (!transaction.failure.empty()) return queues_.publishing().roll_back(std::move(part.work));

  bytes_ += part.bytes;
  transaction.bytes += part.bytes;
  transaction.overhead.resize(transaction.overhead.bytes() + part.overhead.bytes());
  queues::Transaction& work = transaction.work;
  if (work.messages.empty()) work.sender = part.work.sender;
  std::ranges::move(part.work.messages, std::back_inserter(work.messages));
  std::ranges::move(part.work.settlements, std::back_inserter(work.settlements));
}

XaTransactions::Open XaTransactions::take(const std::string& xid) {
  Open transaction = std::move(open_.extract(xid).mapped());
  bytes_ -= transaction.bytes;
  return transaction;
}

void XaTransactions::roll_back(const std::string& xid, const XaResult& why) {
  Open transaction = take(xid);
  for (XaSession* session : transaction.working) session->on_rolled_back(why);
  queues_.publishing().roll_back(std::move(transaction.work));
}

}  // namespace baton::session
