#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"
#include "journal/log_index.h"

namespace baton::queues {

// The last two are an operator's decisions, which are remembered until the transaction manager has heard of
// them. The numbers are stored.
enum class PreparedState : std::uint8_t { kPrepared = 0, kCommitted = 1, kRolledBack = 2 };

// "prepared", "committed", "rolled-back"
constexpr std::string_view name_of(PreparedState state) {
  if (state == PreparedState::kPrepared) return "prepared";
  return state == PreparedState::kCommitted ? "committed" : "rolled-back";
}

// An XA transaction that is in the journal.
struct PreparedStatus {
  std::string xid;
  std::string user;
  std::string client;  // Who began it, in its protocol's words.
  PreparedState state = PreparedState::kPrepared;
  WallTime prepared_at{};
  LogIndex prepared_after{};  // The log's last entry at that time.
  std::uint64_t sends = 0;
  std::uint64_t acknowledgements = 0;
};

}  // namespace baton::queues
