#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "broker/queues/disk_budget.h"
#include "broker/queues/memory_quota.h"
#include "broker/queues/prepared_row.h"

namespace baton::queues {

// The rows of all prepared transactions, and what is reserved for their commits: memory, room on the disk,
// and their duplicate IDs.
class PreparedRows {
 public:
  using ByXid = std::map<std::string, PreparedRow, std::less<>>;

  PreparedRows(MemoryBudget& memory, Batcher& batcher, DiskBudget& disk)
      : batcher_(batcher), disk_(disk), quota_(memory, memory.limit() / 16), charge_(quota_) {}

  [[nodiscard]] const ByXid& by_xid() const { return rows_; }
  // Whether an undecided transaction sends a message with that duplicate ID.
  [[nodiscard]] bool has_duplicate_id(const Message& message) const;

  // Whether one sends a message to that queue.
  [[nodiscard]] bool sends_to(std::uint64_t queue_id) const { return sends_.contains(queue_id); }

  // Throws Refused unless such a transaction could be kept and then committed. `other_bytes` are about to be
  // written too.
  void check_room(PreparedCost cost, std::uint64_t other_bytes) const;
  // Takes a row that the journal already has.
  void add(PreparedRow row);
  // These two change the open batch too.
  void store(PreparedRow row);
  void erase(const std::string& xid);

  // The transactions that are being prepared or decided, which may take several turns of the loop.
  std::set<std::string, std::less<>> changing;

 private:
  // `change` is 1 or -1.
  void count(const PreparedRow& row, int change);

  Batcher& batcher_;
  DiskBudget& disk_;
  MemoryQuota quota_;
  MemoryQuota::Charge charge_;
  ByXid rows_;
  std::map<std::uint64_t, std::int64_t> sends_;                  // By queue.
  std::set<std::pair<std::string, std::string>> duplicate_ids_;  // Each after its address.
};

}  // namespace baton::queues
