#include "broker/queues/catalog.h"

#include <algorithm>
#include <utility>

#include "broker/message/address.h"
#include "broker/message/refused.h"

namespace baton::queues {
namespace {

template <typename Value>
const Value* named(const Catalog::ByName<Value>& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

// An estimate, without the parsed selector. Several indexes have a copy of each name.
std::uint64_t memory_of(const Definition& definition) {
  constexpr std::uint64_t kIndexEntryBytes = 512;
  constexpr std::uint64_t kPatternBytes = 1024;
  const std::uint64_t patterns = definition.patterns.size() + (is_pattern(definition.address) ? 1 : 0);
  const std::uint64_t policy_names = definition.policy.dead_letter_queue.value_or("").size() +
                                     definition.policy.expiry_queue.value_or("").size();
  return (definition.kind == QueueKind::kTopic ? sizeof(Definition) : sizeof(Queue) + sizeof(Subqueue)) +
         kIndexEntryBytes + patterns * kPatternBytes + definition.selector.size() +
         definition.ignored_sender.size() +
         3 * (definition.name.size() + definition.address.size() + policy_names);
}

}  // namespace

QueueStatus topic_status(const Definition& topic) {
  return {.name = topic.name, .kind = QueueKind::kTopic, .address = topic.name, .temporary = topic.temporary};
}

Queue* Catalog::find(std::uint64_t id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second.get();
}

Queue* Catalog::find(std::string_view name) const {
  const auto* found = named(by_name_, name);
  return found == nullptr ? nullptr : *found;
}

Queue* Catalog::find(const QualifiedName& name) const {
  Queue* queue = find(name.queue);
  return queue != nullptr && queue->definition().address == name.address ? queue : nullptr;
}

Queue* Catalog::find_any(std::string_view name) const {
  const QualifiedName parts = split_name(name);
  return parts.queue.empty() ? find(name) : find(parts);
}

Queue* Catalog::find_backlog(std::string_view name) const {
  const auto* found = named(backlogs_, name);
  return found == nullptr ? nullptr : *found;
}

const Definition* Catalog::find_topic(std::string_view name) const { return named(topics_, name); }

void Catalog::check_room() const {
  const std::uint64_t limit = context_.settings.limits.max_queues;
  if (by_name_.size() + topics_.size() >= limit)
    throw Refused(Refused::Why::kLimit, "there are already {} queues and topics (limits.max_queues)", limit);
  context_.check_definitions_quota(sizeof(Queue));
}

void Catalog::check_not_reserved(std::string_view address, std::string_view name) const {
  if (reserved_.contains(fmt::format("{}::{}", address, name))) return;
  const config::QueuePolicy& policy = context_.settings.queues.policy;
  if (policy.dead_letter_queue == name || policy.expiry_queue == name || reserved_.contains(name) ||
      name == kUnreadableQueue || name == kParkingQueue) {
    throw Refused(Refused::Why::kConflict, "the name '{}' is kept for dead or expired messages", name);
  }
}

void Catalog::count(const Queue& queue, int change) {
  count_memory(queue.definition(), change);
  for (const std::string* target : {&queue.policy().dead_letter_queue, &queue.policy().expiry_queue})
    for (const std::string& name : {*target, std::string(split_name(*target).queue)}) {
      reserved_[name] += change;
      if (reserved_[name] == 0) reserved_.erase(name);
    }
  if (change > 0 && queue.policy().auto_delete) on_auto_delete_();
}

void Catalog::count_memory(const Definition& definition, int change) {
  const std::uint64_t bytes = memory_of(definition);
  charge_.resize(change > 0 ? charge_.bytes() + bytes : charge_.bytes() - bytes);
}

Queue& Catalog::create(Definition definition) {
  definition.id = context_.batcher.new_id();
  Queue& queue = add(definition, {});
  queue.redefine(std::move(definition));
  return queue;
}

void Catalog::create_topic(Definition definition, bool within_limits) {
  check_name(definition.name);
  refuse_pattern(definition.name);
  if (within_limits) check_room();
  definition.id = context_.batcher.new_id();
  definition.kind = QueueKind::kTopic;
  definition.address = definition.name;
  context_.batcher.changes().put(state_key(StateRow::kDefinition, definition.id),
                                 encode_definition(definition, context_.batcher.feature_level()));
  add_topic(std::move(definition));
}

void Catalog::add_topic(Definition definition) {
  count_memory(definition, 1);
  if (context_.policies.deletes_any()) on_auto_delete_();
  Definition& topic = topics_[definition.name];
  topic = std::move(definition);
}

Queue& Catalog::add(Definition definition, const Tally& tally) {
  Filter filter = context_.filter_for(definition.selector);
  auto& queue = by_id_[definition.id];
  queue = std::make_unique<Queue>(context_, sweeps_, dead_letters_, std::move(definition), tally);
  queue->filter() = std::move(filter);
  if (!queue->definition().deleted) bind(*queue);
  return *queue;
}

void Catalog::redefine(Queue& queue, Definition definition) {
  const bool backlog = definition.kind == QueueKind::kBacklog;
  if (definition.selector != queue.definition().selector)
    queue.filter() = context_.filter_for(definition.selector);
  if (backlog) bindings_.remove(queue);
  count(queue, -1);
  queue.redefine(std::move(definition));
  count(queue, 1);
  if (backlog) bindings_.add(queue);
}

void Catalog::refresh_policy(Queue& queue) {
  count(queue, -1);
  queue.refresh_policy();
  count(queue, 1);
}

void Catalog::set_auto_created(const std::string& topic, bool auto_created) {
  Definition& definition = topics_.at(topic);
  definition.auto_created = auto_created;
  context_.batcher.changes().put(state_key(StateRow::kDefinition, definition.id),
                                 encode_definition(definition, context_.batcher.feature_level()));
}

void Catalog::bind(Queue& queue) {
  const Definition& definition = queue.definition();
  (definition.kind == QueueKind::kBacklog ? backlogs_ : by_name_)[definition.name] = &queue;
  context_.backlog_count = backlogs_.size();
  bindings_.add(queue);
  count(queue, 1);
}

void Catalog::unbind(Queue& queue) {
  const Definition& definition = queue.definition();
  (definition.kind == QueueKind::kBacklog ? backlogs_ : by_name_).erase(definition.name);
  context_.backlog_count = backlogs_.size();
  bindings_.remove(queue);
  count(queue, -1);
  if (!has_queues(definition.address) && !topics_.contains(definition.address))
    context_.duplicates.forget(definition.address);
}

std::uint64_t Catalog::remove(Queue& queue) {
  const std::uint64_t depth = queue.depth();
  unbind(queue);
  queue.distributor().dismiss_all();
  Definition definition = queue.definition();
  definition.deleted = true;
  queue.redefine(std::move(definition));
  queue.purge_scheduled();
  finish_removal(queue);
  return depth;
}

// Rows that refer to shared bodies must be removed one by one. If the member stops halfway, the next live
// member does the rest.
void Catalog::finish_removal(Queue& queue) {
  if (!queue.has_references() || queue.depth() == 0) return erase(queue);
  queue.put_back_all();
  const auto drop = [&queue](const Delivery& delivery) {
    queue.remove({delivery.receipt.subqueue, delivery.receipt.sequence});
    return true;
  };
  sweeps_.start(
      queue.distributor(),
      {.need = Need::kHeads, .visit = drop, .done = [this, &queue](std::uint64_t) { erase(queue); }});
}

void Catalog::erase(Queue& queue) {
  queue.erase();
  // The object is destroyed later, since this may be a call from its distributor.
  context_.batcher.after_commit([this, id = queue.definition().id] { by_id_.erase(id); });
}

void Catalog::remove_topic(const std::string& name, std::function<void(std::uint64_t messages)> done,
                           std::uint64_t messages) {
  constexpr int kSubscriptionsPerStep = 128;
  for (int step = 0; !bindings_.on(name).subscriptions.empty(); ++step) {
    if (step == kSubscriptionsPerStep)
      return context_.slicer.post([this, name, done, messages] { remove_topic(name, done, messages); });
    messages += remove(*bindings_.on(name).subscriptions.back());
  }
  // Another removal of it may have finished meanwhile.
  if (const auto topic = topics_.find(name); topic != topics_.end()) {
    if (!has_queues(name)) context_.duplicates.forget(name);
    context_.batcher.changes().erase(state_key(StateRow::kDefinition, topic->second.id));
    count_memory(topic->second, -1);
    topics_.erase(topic);
  }
  if (done) done(messages);
}

}  // namespace baton::queues
