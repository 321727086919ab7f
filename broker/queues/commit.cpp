#include "broker/queues/commit.h"

#include <utility>

#include "base/assert.h"
#include "broker/queues/consuming.h"

namespace baton::queues {

void Commit::start() {
  if (load_duplicate_ids())
    components_.context.batcher.do_in_steps([self = shared_from_this()] { return self->step(); });
}

// A window may have left memory since its message was prepared. Returns false if one must be read first.
bool Commit::load_duplicate_ids() {
  Context& context = components_.context;
  for (; prepared_ < transaction_.messages.size() && windows_.bytes <= context.memory.largest_item();
       ++prepared_) {
    const Message& message = transaction_.messages[prepared_];
    if (message.duplicate_id.empty()) continue;
    const std::string_view address = split_name(message.address).address;
    const auto resume = [self = shared_from_this()] {
      --self->components_.context.commits_being_prepared;
      self->start();
    };
    if (!context.duplicates.prepare(address, resume)) {
      ++context.commits_being_prepared;
      return false;
    }
    context.duplicates.pin(address, windows_);
  }
  return true;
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
  // A refusal waits too: if its cause is a duplicate, the client will take the original as stored.
  components_.context.batcher.when_confirmed(
      [done = std::move(done_), refusal] { done(refusal ? &*refusal : nullptr); });
  return false;
}

bool Commit::work() {
  if (prepared_ < transaction_.messages.size())
    throw Refused(
        Refused::Why::kLimit,
        "the duplicate IDs of the transaction's addresses take over a quarter of limits.max_memory");
  for (std::uint64_t done = 0; done < Batcher::kWorkPerStep;) {
    if (planned_ < transaction_.messages.size()) {
      done += plan_next();
    } else if (stored_ < transaction_.messages.size()) {
      done += store_next();
    } else if (settled_ < transaction_.settlements.size()) {
      const auto& [receipt, outcome] = transaction_.settlements[settled_++];
      Consuming(components_).settle(receipt, outcome);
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
  components_.router.store(std::move(transaction_.messages[stored_++]), route);
  return route.work;
}

}  // namespace baton::queues
