#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"

// What the clients of a fault run did and saw, and what the members said of themselves.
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
  std::string last_value_key;                // If set, a later message with this key replaces it.
  WallTime time;
  bool refused_once = false;           // Later ones may then have overtaken it.
  bool sent_in_disaster = false;       // The lost site may have been the only one to store it.
  bool delivered_in_disaster = false;  // The promoted site may have it or not, whatever was settled.
};

// kLocal is whichever of east and west serves. The others are where the gateway and the divert put their
// copies.
enum class Place { kLocal, kRemote, kDiverted };

struct Delivery {
  Place place = Place::kLocal;
  std::string queue;  // To which the message was sent.
  MessageId message;
  // The transaction that consumed it. A plain acknowledgement is never confirmed, so it is always in doubt.
  std::optional<TransactionId> transaction;
  bool final = false;  // Part of the drain at the end, which no fault disturbs.
  WallTime time;
};

// A member's status, which was true at some time between the question and the answer.
struct Sighting {
  std::string site;
  std::string member;
  bool serving = false;
  std::uint64_t epoch = 0;
  std::uint64_t sequence = 0;
  Instant asked;
  Instant answered;
};

// Each queue has one consumer at a time, and is drained at the end.
struct History {
  std::map<MessageId, Send> sends;
  std::vector<Fate> transactions;
  std::vector<Delivery> deliveries;  // In the order of arrival.
  std::set<std::string> copied;      // The queues that the gateway copies to the remote site.
  std::set<std::string> diverted;    // Those that the divert copies.
  std::vector<std::string> stalls;   // Each time that service did not come back by itself.
  std::vector<Sighting> sightings;   // Of the members of east and west, in the order of the answers.
  std::map<std::string, std::uint64_t>
      standby_lag;  // The entries that each standby member lacked at the end.
  std::vector<std::string>
      acknowledged_alone;  // Members that acknowledged a send with fewer than min_copies.
};

}  // namespace baton::faults
