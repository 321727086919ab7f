#include "broker/queues/commit.h"

#include <utility>

#include "base/assert.h"
#include "broker/queues/consuming.h"
#include "broker/queues/format_check.h"

namespace baton::queues {

// A window of duplicate IDs may have left memory since its message was sent.
void Commit::start() {
  Context& context = components_.context;
  const Task again = [self = shared_from_this()] { self->start(); };
  for (; loaded_ < transaction_.messages.size() && windows_.bytes <= context.memory.largest_item(); ++loaded_)
    if (!context.pin_duplicate_ids(transaction_.messages[loaded_], windows_, again)) return;
  context.batcher.do_in_steps([self = shared_from_this()] { return self->step(); });
}

bool Commit::step() {
  std::optional<Refused> refusal;
  try {
    if (work()) return true;
  } catch (const Refused& refused) {
    BATON_ASSERT(stored_ == 0, "a transaction was refused halfway: {}", refused.what());
    refusal = refused;
    Publishing(components_).roll_back(std::move(transaction_));
  }
  if (row_) components_.prepared.changing.erase(row_->status.xid);
  if (row_ && !refusal) store_row();
  // A refusal waits too: if its cause is a duplicate, the client will take the original as stored.
  components_.context.batcher.when_confirmed(
      [done = std::move(done_), refusal] { done(refusal ? &*refusal : nullptr); });
  return false;
}

bool Commit::work() {
  if (loaded_ < transaction_.messages.size())
    throw Refused(
        Refused::Why::kLimit,
        "the duplicate IDs of the transaction's addresses take over a quarter of limits.max_memory");
  for (std::uint64_t done = 0; done < Batcher::kWorkPerStep;) {
    if (planned_ < transaction_.messages.size()) {
      done += plan_next();
    } else if (row_ && !std::exchange(row_checked_, true)) {
      check_row();
    } else if (stored_ < transaction_.messages.size()) {
      done += store_next();
    } else if (settled_ < transaction_.settlements.size()) {
      settle_next();
      ++done;
    } else {
      return false;
    }
  }
  return true;
}

std::uint64_t Commit::plan_next() {
  const Router::Route& route = routes_.emplace_back(components_.router.plan_in_transaction(
      transaction_.messages[planned_++], transaction_.sender, planned_cost_));
  planned_cost_ = planned_cost_ + route.cost;
  return route.work;
}

std::uint64_t Commit::store_next() {
  Router::Route route = std::move(routes_.front());
  routes_.pop_front();
  // A queue may have been deleted since the planning. Its object lasts until this entry is committed.
  const auto deleted = [](const Queue* queue) { return queue->definition().deleted; };
  std::erase_if(route.queues, deleted);
  std::erase_if(route.backlogs, deleted);
  Message& message = transaction_.messages[stored_++];
  if (row_) {
    row_->sends.push_back(components_.router.prepare(std::move(message), route));
  } else {
    components_.router.store(std::move(message), route);
  }
  return route.work;
}

void Commit::settle_next() {
  const auto& [receipt, outcome] = transaction_.settlements[settled_++];
  if (!row_) return Consuming(components_).settle(receipt, outcome);
  BATON_ASSERT(outcome == Outcome::kAccepted);
  Queue* queue = components_.catalog.find(receipt.queue_id);
  if (queue == nullptr || queue->definition().deleted || receipt.copy_for != 0) return;
  if (const Held* held = queue->take_from_reader({receipt.subqueue, receipt.sequence}))
    row_->acknowledgements.push_back({receipt, *held});
}

void Commit::check_row() const {
  require_feature_level(components_.context.batcher.feature_level(), FeatureLevel::k2,
                        "preparing an XA transaction");
  PreparedCost cost(row_->status);
  for (std::size_t i = 0; i < routes_.size(); ++i)
    cost.add_send(transaction_.messages[i], routes_[i].queues.size() + routes_[i].backlogs.size());
  cost.add_acknowledgements(transaction_.settlements.size());
  components_.prepared.check_room(cost, planned_cost_.bytes);
}

void Commit::store_row() {
  Context& context = components_.context;
  row_->id = context.batcher.new_id();
  row_->status.prepared_at = context.loop.wall_time();
  row_->status.prepared_after = context.batcher.appended();
  row_->status.sends = row_->sends.size();
  row_->status.acknowledgements = row_->acknowledgements.size();
  components_.prepared.store(std::move(*row_));
}

}  // namespace baton::queues
