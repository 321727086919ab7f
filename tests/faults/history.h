#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// What the clients of a fault run did and saw.
namespace baton::faults {

struct MessageId {
  std::string producer;
  std::uint64_t number = 0;  // Rises in the order in which the producer sends.

  auto operator<=>(const MessageId&) const = default;
};

// Of a send or a transaction.
enum class Fate { kDone, kRefused, kInDoubt };

// An index into History::transactions.
using TransactionId = std::size_t;

// A message is sent once, or else with a duplicate ID, so a queue may never hold two copies.
struct Send {
  std::string queue;
  Fate fate = Fate::kInDoubt;
  std::optional<TransactionId> transaction;  // If set, its fate counts instead.
};

enum class Site { kLocal, kRemote };

struct Delivery {
  Site site = Site::kLocal;
  std::string queue;
  MessageId message;
  // The transaction that consumed it. A plain acknowledgement is never confirmed, so it is always in doubt.
  std::optional<TransactionId> transaction;
  bool final = false;  // Part of the drain at the end, which no fault disturbs.
};

// Each queue has one consumer at a time, and is drained at the end.
struct History {
  std::map<MessageId, Send> sends;
  std::vector<Fate> transactions;
  std::vector<Delivery> deliveries;  // In the order of arrival.
  std::set<std::string> copied;      // The queues that the gateway copies to the remote site.
  std::vector<std::string> stalls;   // Each time that service did not come back by itself.
};

}  // namespace baton::faults
