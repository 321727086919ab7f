#include "broker/queues/preparing.h"

#include <memory>
#include <utility>

#include "base/assert.h"
#include "broker/queues/commit.h"
#include "broker/queues/decision.h"

namespace baton::queues {
namespace {

const PreparedRow& settled_row(const PreparedRows& rows, const std::string& xid) {
  if (rows.changing.contains(xid))
    throw Refused(Refused::Why::kConflict, "the transaction {} is being prepared or decided just now", xid);
  const auto found = rows.by_xid().find(xid);
  if (found == rows.by_xid().end())
    throw Refused(Refused::Why::kNotFound, "there is no prepared transaction {}", xid);
  return found->second;
}

}  // namespace

std::optional<PreparedStatus> Preparing::find(const std::string& xid) const {
  const PreparedRows::ByXid& rows = components_.prepared.by_xid();
  const auto found = rows.find(xid);
  return found == rows.end() ? std::nullopt : std::optional(found->second.status);
}

std::vector<PreparedStatus> Preparing::list() const {
  std::vector<PreparedStatus> all;
  for (const auto& [xid, row] : components_.prepared.by_xid()) all.push_back(row.status);
  return all;
}

bool Preparing::is_changing(const std::string& xid) const {
  return components_.prepared.changing.contains(xid);
}

void Preparing::prepare(PreparedStatus status, Transaction transaction,
                        std::function<void(const Refused*)> done) {
  BATON_ASSERT(!find(status.xid) && !is_changing(status.xid), "{}", status.xid);
  components_.prepared.changing.insert(status.xid);
  std::make_shared<Commit>(components_, std::move(transaction), std::move(done),
                           PreparedRow{.status = std::move(status)})
      ->start();
}

void Preparing::decide(const std::string& xid, PreparedState outcome, Decider decider, Task done) {
  const PreparedRow& row = settled_row(components_.prepared, xid);
  if (row.status.state != PreparedState::kPrepared)
    throw Refused(Refused::Why::kConflict, "an operator has already decided the transaction {}: it is {}",
                  xid, name_of(row.status.state));
  components_.prepared.changing.insert(xid);
  std::make_shared<Decision>(components_, row, outcome, decider, std::move(done))->start();
}

void Preparing::forget(const std::string& xid, Task done) {
  if (settled_row(components_.prepared, xid).status.state == PreparedState::kPrepared)
    throw Refused(Refused::Why::kConflict, "the transaction {} is undecided: commit it or roll it back first",
                  xid);
  components_.prepared.erase(xid);
  components_.context.batcher.when_confirmed(std::move(done));
}

}  // namespace baton::queues
