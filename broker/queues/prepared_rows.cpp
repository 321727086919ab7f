#include "broker/queues/prepared_rows.h"

#include "base/text.h"
#include "broker/message/address.h"
#include "broker/message/refused.h"

namespace baton::queues {
namespace {

// Less than the part of every entry that sends must leave free, so that a commit always fits.
constexpr std::uint64_t kMaxCommitBytes = 48 * kMiB;

std::pair<std::string, std::string> address_and_id(const Message& message) {
  return {std::string(split_name(message.address).address), message.duplicate_id};
}

}  // namespace

bool PreparedRows::has_duplicate_id(const Message& message) const {
  return !duplicate_ids_.empty() && duplicate_ids_.contains(address_and_id(message));
}

void PreparedRows::check_room(PreparedCost cost, std::uint64_t other_bytes) const {
  if (cost.commit_bytes > kMaxCommitBytes)
    throw Refused(Refused::Why::kLimit, "its commit would write {} beside the bodies, and the most is {}",
                  format_bytes(cost.commit_bytes), format_bytes(kMaxCommitBytes));
  if (!quota_.has_room(cost.memory_bytes))
    throw Refused(Refused::Why::kLimit,
                  "prepared transactions may take {}, a sixteenth of limits.max_memory. `baton transaction "
                  "list` shows them",
                  format_bytes(quota_.limit()));
  // Consumers must be able to empty a full disk.
  if (other_bytes > 0) disk_.check_send(other_bytes + 2 * cost.commit_bytes);
}

void PreparedRows::count(const PreparedRow& row, int change) {
  const PreparedCost cost(row);
  charge_.resize(charge_.bytes() + change * cost.memory_bytes);
  disk_.promise(change * static_cast<std::int64_t>(cost.commit_bytes));
  for (const PreparedRow::Send& send : row.sends) {
    for (const std::uint64_t queue : send.queues) {
      sends_[queue] += change;
      if (sends_[queue] == 0) sends_.erase(queue);
    }
    if (send.head.duplicate_id.empty()) continue;
    if (change > 0) {
      duplicate_ids_.insert(address_and_id(send.head));
    } else {
      duplicate_ids_.erase(address_and_id(send.head));
    }
  }
}

void PreparedRows::add(PreparedRow row) {
  count(row, 1);
  PreparedRow& place = rows_[row.status.xid];
  place = std::move(row);
}

void PreparedRows::store(PreparedRow row) {
  batcher_.changes().put(state_key(StateRow::kPrepared, row.id), encode_prepared(row));
  add(std::move(row));
}

void PreparedRows::erase(const std::string& xid) {
  const auto node = rows_.extract(xid);
  batcher_.changes().erase(state_key(StateRow::kPrepared, node.mapped().id));
  count(node.mapped(), -1);
}

}  // namespace baton::queues
