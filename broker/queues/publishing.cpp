#include "broker/queues/publishing.h"

#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "base/assert.h"
#include "broker/message/address.h"
#include "broker/queues/components.h"
#include "broker/queues/consuming.h"

namespace baton::queues {
namespace {

// All at once: the consumer may leave next, and its groups must not go to another before these are back.
void fail_settlements(Consuming consuming, Transaction& transaction) {
  for (const auto& [receipt, outcome] : std::exchange(transaction.settlements, {}))
    consuming.settle(receipt, Outcome::kFailed);
}

// Commits one transaction, a step at a time. It plans every message before it stores the first, since any of
// them may be refused.
class Commit {
 public:
  Commit(Consuming consuming, Router& router, Transaction transaction)
      : consuming_(consuming), router_(router), transaction_(std::move(transaction)) {}

  // Returns whether there is more to do.
  bool step() {
    try {
      for (std::uint64_t work = 0; work < Batcher::kWorkPerStep;) {
        if (planned_ < transaction_.messages.size()) {
          work += plan_next();
        } else if (stored_ < transaction_.messages.size()) {
          work += store_next();
        } else if (settled_ < transaction_.settlements.size()) {
          const auto& [receipt, outcome] = transaction_.settlements[settled_++];
          consuming_.settle(receipt, outcome);
          ++work;
        } else {
          return false;
        }
      }
      return true;
    } catch (const Refused& refused) {
      BATON_ASSERT(stored_ == 0, "a transaction was refused halfway: {}", refused.what());
      refusal_ = refused;
      fail_settlements(consuming_, transaction_);
      return false;
    }
  }

  [[nodiscard]] const std::optional<Refused>& refusal() const { return refusal_; }

 private:
  std::uint64_t plan_next() {
    const Router::Route& route = routes_.emplace_back(
        router_.plan_in_transaction(transaction_.messages[planned_++], transaction_.sender, planned_bytes_));
    planned_bytes_ += route.bytes;
    return route.work;
  }

  std::uint64_t store_next() {
    Router::Route route = std::move(routes_.front());
    routes_.pop_front();
    // A queue that was deleted since the planning lasts until this entry is committed.
    const auto deleted = [](const Queue* queue) { return queue->definition().deleted; };
    std::erase_if(route.queues, deleted);
    std::erase_if(route.backlogs, deleted);
    router_.store(std::move(transaction_.messages[stored_++]), route);
    return route.work;
  }

  Consuming consuming_;
  Router& router_;
  Transaction transaction_;
  std::optional<Refused> refusal_;
  std::deque<Router::Route> routes_;  // Of the messages that are planned and not stored yet.
  std::uint64_t planned_bytes_ = 0;
  std::size_t planned_ = 0;
  std::size_t stored_ = 0;
  std::size_t settled_ = 0;
};

}  // namespace

AddressKind Publishing::open_address(const std::string& address, AddressKind kind) {
  components_.catalog.check_not_deleted(address);
  return components_.router.open(address, kind);
}

bool Publishing::prepare(const Message& message, Task then) {
  return message.duplicate_id.empty() ||
         components_.context.duplicates.prepare(split_name(message.address).address, std::move(then));
}

void Publishing::publish(Message message, const std::string& sender, Task accepted) {
  components_.router.publish(message, sender);
  components_.context.batcher.when_confirmed(std::move(accepted));
  components_.context.batcher.split_if_large();
}

std::uint64_t Publishing::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  return components_.router.room(address, kind, message_size);
}

std::uint64_t Publishing::disk_credit(std::uint64_t producer, const std::string& address, AddressKind kind,
                                      std::uint64_t message_size) {
  return components_.router.disk_credit(producer, address, kind, message_size);
}

bool Publishing::congested() const { return components_.context.batcher.congested(); }

void Publishing::when_room(Task task) {
  (congested() ? components_.context.progress_waiters : components_.context.room_waiters)
      .add(std::move(task));
}

void Publishing::commit(Transaction transaction, std::function<void(const Refused* refused)> done) {
  auto steps = std::make_shared<Commit>(Consuming(components_), components_.router, std::move(transaction));
  components_.context.batcher.do_in_steps([this, steps = std::move(steps), done = std::move(done)] {
    if (steps->step()) return true;
    // A refusal waits too: if its cause is a duplicate, the client will take the original as stored.
    components_.context.batcher.when_confirmed(
        [done, refusal = steps->refusal()] { done(refusal ? &*refusal : nullptr); });
    return false;
  });
}

void Publishing::roll_back(Transaction transaction) { fail_settlements(Consuming(components_), transaction); }

}  // namespace baton::queues
