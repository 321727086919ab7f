#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "broker/queues/queues.h"
#include "broker/session/transactions.h"

namespace baton::session {

class XaSession;

// The numbers are those of the XA standard.
enum class XaCode : std::int8_t {
  kOk = 0,
  kRolledBackByOperator = 6,
  kCommittedByOperator = 7,
  kRolledBack = 100,
  kTimedOut = 106,
  kUnknownXid = -4,
  kInvalid = -5,
  kWrongState = -6,
  kUnavailable = -7,
  kRepeatedXid = -8,
};

struct XaResult {
  XaCode code = XaCode::kOk;
  std::string cause;
};

// The XA transactions that have begun and are not prepared yet. They belong to the broker, since any
// connection may join or finish one. While a session works in one, that work is in its client's Transactions.
class XaTransactions {
 public:
  struct Open {
    std::string user;
    std::string client;
    queues::Transaction work;  // Of the sessions that have ended or suspended their part.
    std::uint64_t bytes = 0;
    Reservation overhead;  // Payloads bring their own reservations.
    std::string failure;   // Why it can only roll back, or empty.
    std::set<XaSession*> working;
    std::uint64_t suspended = 0;
    Handle timeout;
  };

  XaTransactions(Scheduler& loop, queues::Queues& queues, const config::Limits& limits)
      : loop_(loop), queues_(queues), limits_(limits) {}

  [[nodiscard]] Open* find(const std::string& xid);
  // The XID must be new. Throws Refused if there is no room.
  Open& begin(const std::string& xid, const Client& client, Duration timeout);
  // If there is no room for the part, the transaction can only roll back.
  void add(Open& transaction, Transactions::Part part);
  // No session may be working in it.
  Open take(const std::string& xid);
  // Sessions that work in it learn `why` when they end their part.
  void roll_back(const std::string& xid, const XaResult& why);

 private:
  void check_room(std::uint64_t bytes) const;

  Scheduler& loop_;
  queues::Queues& queues_;
  const config::Limits& limits_;
  std::map<std::string, Open, std::less<>> open_;
  std::uint64_t bytes_ = 0;
};

}  // namespace baton::session
