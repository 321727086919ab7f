#include "broker/queues/auto_delete.h"

#include <utility>

#include "base/log.h"

namespace baton::queues {
namespace {

constexpr int kLooksPerStep = 256;
constexpr Duration kBetweenSteps = 10ms;
constexpr Duration kBetweenPasses = 1s;

}  // namespace

void AutoDelete::start() {
  needed_ = true;
  if (!timer_) timer_ = context_.loop.after(kBetweenPasses, [this] { look(); });
}

void AutoDelete::look() {
  const auto step = [&](const auto& by_name, std::string& next, const auto& visit) {
    for (int looks = 0; looks < kLooksPerStep; ++looks) {
      const auto found = by_name.upper_bound(next);
      if (found == by_name.end()) return true;
      next = found->first;
      visit(found->second);
    }
    return false;
  };
  // A commit that is under way may have chosen an empty queue for its messages.
  const bool may_look = !context_.congested();
  if (may_look && !queues_done_)
    queues_done_ = step(catalog_.queues(), next_queue_, [this](Queue* queue) { look_at(*queue); });
  if (!may_look || !queues_done_ ||
      !step(catalog_.topics(), next_topic_, [this](const Definition& topic) { look_at(topic); })) {
    timer_ = context_.loop.after(kBetweenSteps, [this] { look(); });
    return;
  }
  before_ = std::exchange(now_, {});
  next_queue_.clear();
  next_topic_.clear();
  queues_done_ = false;
  const bool again = std::exchange(needed_, false) || context_.policies.deletes_any();
  timer_ = again ? context_.loop.after(kBetweenPasses, [this] { look(); }) : nullptr;
}

// Never on first sight, so that a client has a moment between creating a queue and using it.
bool AutoDelete::has_waited(std::uint64_t id, std::uint64_t uses, Duration delay) {
  const auto earlier = before_.find(id);
  const bool same = earlier != before_.end() && earlier->second.uses == uses;
  const Unused& unused = now_[id] = same ? earlier->second : Unused{context_.loop.now(), uses};
  return same && elapsed(unused.since, context_.loop.now()) >= delay;
}

void AutoDelete::look_at(Queue& queue) {
  const Definition& definition = queue.definition();
  const bool covered =
      definition.policy.auto_delete.value_or(definition.auto_created && definition.kind == QueueKind::kQueue);
  if (!queue.policy().auto_delete || !covered || definition.temporary) return;
  needed_ = true;
  if (queue.depth() > 0 || queue.distributor().has_readers() || prepared_.sends_to(definition.id)) return;
  const std::uint64_t uses = definition.uses + queue.counters().added + queue.distributor().readers_so_far();
  if (!has_waited(definition.id, uses, queue.policy().auto_delete_delay)) return;
  log::debug("Deleting the unused queue '{}' (auto_delete)", definition.name);
  catalog_.remove(queue);
}

void AutoDelete::look_at(const Definition& topic) {
  if (!topic.auto_created || !catalog_.bindings().on(topic.name).subscriptions.empty()) return;
  const config::QueuePolicy policy = context_.policies.for_address(topic.name);
  if (policy.auto_delete && has_waited(topic.id, topic.uses, policy.auto_delete_delay))
    catalog_.remove_topic(std::string(topic.name));
}

}  // namespace baton::queues
