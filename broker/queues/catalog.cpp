#include "broker/queues/catalog.h"

#include <algorithm>
#include <utility>

#include "broker/queues/address.h"
#include "broker/queues/refused.h"

namespace baton::queues {
namespace {

template <typename Value>
const Value* named(const Catalog::ByName<Value>& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

void refuse_pattern(std::string_view address) {
  if (is_pattern(address))
    throw Refused(Refused::Why::kUnsupported, "'{}' has a wildcard, which only a topic subscription may have",
                  address);
}

}  // namespace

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

Queue* Catalog::find_backlog(std::string_view name) const {
  const auto* found = named(backlogs_, name);
  return found == nullptr ? nullptr : *found;
}

const Definition* Catalog::find_topic(std::string_view name) const { return named(topics_, name); }

AddressKind Catalog::kind_of(std::string_view address, AddressKind asked) const {
  if (asked != AddressKind::kAny) return asked;
  if (anycast_.contains(address)) return AddressKind::kQueue;
  const bool topic =
      topics_.contains(address) || is_pattern(address) || context_.settings.queues.topic_by_default;
  return topic ? AddressKind::kTopic : AddressKind::kQueue;
}

void Catalog::check_auto_create(std::string_view address) const {
  if (address.starts_with(kTemporaryPrefix))
    throw Refused(Refused::Why::kNotFound, "the temporary address '{}' does not exist any more", address);
  if (!context_.settings.queues.auto_create)
    throw Refused(Refused::Why::kNotFound,
                  "'{}' does not exist, and queues.auto_create is off: make it with `baton queue create`",
                  address);
}

Catalog::Destination Catalog::resolve(std::string_view address, AddressKind asked) {
  const QualifiedName name = split_whole_name(address);
  if (!name.queue.empty()) {
    if (Queue* queue = find(name)) return {queue};
  } else if (kind_of(name.address, asked) == AddressKind::kTopic) {
    if (!topics_.contains(name.address)) {
      check_auto_create(address);
      create_topic({.name = std::string(name.address)});
    }
    return {.topic = name.address};
  } else if (const auto found = anycast_.find(name.address); found != anycast_.end()) {
    Binding& binding = found->second;
    return {binding.queues[binding.turn++ % binding.queues.size()]};
  }
  check_auto_create(address);
  return {&create_named(address, asked, {})};
}

void Catalog::subscriptions_to(std::string_view topic, std::vector<Queue*>& out) const {
  if (const Binding* binding = named(multicast_, topic))
    out.insert(out.end(), binding->queues.begin(), binding->queues.end());
  if (topic.starts_with(kTemporaryPrefix)) return;
  for (const auto& [pattern, binding] : wildcards_)
    if (matches_pattern(pattern, topic)) out.insert(out.end(), binding.queues.begin(), binding.queues.end());
}

void Catalog::queues_behind(std::string_view address, AddressKind asked, std::vector<Queue*>& out) const {
  const QualifiedName name = split_name(address);
  if (!name.queue.empty()) {
    if (Queue* queue = find(name)) out.push_back(queue);
  } else if (kind_of(name.address, asked) == AddressKind::kTopic) {
    subscriptions_to(name.address, out);
  } else if (const Binding* binding = named(anycast_, name.address)) {
    out.insert(out.end(), binding->queues.begin(), binding->queues.end());
  }
}

void Catalog::check_same_kind(std::string_view address, AddressKind kind) const {
  const bool queue = anycast_.contains(address);
  if (kind == AddressKind::kAny || queue == topics_.contains(address) ||
      queue == (kind == AddressKind::kQueue))
    return;
  std::vector<Queue*> by_wildcard;
  if (queue) subscriptions_to(address, by_wildcard);
  if (by_wildcard.empty())
    throw Refused(Refused::Why::kConflict, "'{}' is a {} here, and the message is for a {}", address,
                  queue ? "queue" : "topic", queue ? "topic" : "queue");
}

void Catalog::check_room() const {
  const std::uint64_t limit = context_.settings.limits.max_queues;
  if (by_name_.size() + topics_.size() >= limit)
    throw Refused(Refused::Why::kLimit, "there are already {} queues and topics (limits.max_queues)", limit);
}

void Catalog::check_not_reserved(std::string_view name) const {
  const auto names_it = [name](const config::QueuePolicy& policy) {
    return policy.dead_letter_queue == name || policy.expiry_queue == name;
  };
  if (names_it(context_.settings.queues.policy) ||
      std::ranges::any_of(by_name_, [&](const auto& queue) { return names_it(queue.second->policy()); })) {
    throw Refused(Refused::Why::kConflict, "the name '{}' is kept for dead or expired messages", name);
  }
}

Queue& Catalog::create_named(std::string_view name, AddressKind asked, const PolicyChange& policy) {
  const auto [address, qualified] = split_name(name);
  const std::string_view queue = qualified.empty() ? address : qualified;
  check_name(address);
  check_plain_name(queue);
  if (const Queue* other = find(queue))
    throw Refused(Refused::Why::kConflict, "the queue '{}' already exists, as '{}::{}'", queue,
                  other->definition().address, queue);
  const bool subscription = !qualified.empty() && kind_of(address, asked) == AddressKind::kTopic;
  if (!subscription) refuse_pattern(address);
  if (subscription || queue != address) check_not_reserved(queue);
  check_room();
  if (subscription && !is_pattern(address) && !topics_.contains(address))
    create_topic({.name = std::string(address)});
  return create({.kind = subscription ? QueueKind::kSubscription : QueueKind::kQueue,
                 .name = std::string(queue),
                 .address = std::string(address),
                 .shared = true,
                 .policy = policy});
}

Queue& Catalog::create(Definition definition) {
  definition.id = context_.batcher.new_id();
  Queue& queue = add(definition, {});
  queue.redefine(std::move(definition));
  return queue;
}

void Catalog::create_topic(Definition definition) {
  check_name(definition.name);
  refuse_pattern(definition.name);
  check_room();
  definition.id = context_.batcher.new_id();
  definition.kind = QueueKind::kTopic;
  definition.address = definition.name;
  context_.batcher.changes().put(state_key(StateRow::kDefinition, definition.id),
                                 encode_definition(definition));
  topics_[definition.name] = definition;
}

Queue& Catalog::add(Definition definition, const Tally& tally) {
  Filter filter = context_.filter_for(definition.selector);
  auto& queue = by_id_[definition.id];
  queue = std::make_unique<Queue>(context_, sweeps_, std::move(definition), tally);
  queue->filter() = std::move(filter);
  if (!queue->definition().deleted) bind(*queue);
  return *queue;
}

Catalog::ByName<Catalog::Binding>& Catalog::bindings_for(const Definition& definition) {
  if (definition.kind == QueueKind::kQueue) return anycast_;
  return is_pattern(definition.address) ? wildcards_ : multicast_;
}

void Catalog::bind(Queue& queue) {
  const Definition& definition = queue.definition();
  if (definition.kind == QueueKind::kBacklog) {
    backlogs_[definition.name] = &queue;
    return;
  }
  by_name_[definition.name] = &queue;
  bindings_for(definition)[definition.address].queues.push_back(&queue);
}

void Catalog::unbind(Queue& queue) {
  const Definition& definition = queue.definition();
  if (definition.kind == QueueKind::kBacklog) {
    backlogs_.erase(definition.name);
    return;
  }
  by_name_.erase(definition.name);
  ByName<Binding>& bindings = bindings_for(definition);
  const auto binding = bindings.find(definition.address);
  std::erase(binding->second.queues, &queue);
  if (binding->second.queues.empty()) bindings.erase(binding);
  if (!anycast_.contains(definition.address) && !topics_.contains(definition.address))
    context_.duplicates.forget(definition.address);
}

std::uint64_t Catalog::remove(Queue& queue) {
  const std::uint64_t depth = queue.depth();
  unbind(queue);
  queue.dispatcher().dismiss_all();
  Definition definition = queue.definition();
  definition.deleted = true;
  queue.redefine(std::move(definition));
  queue.purge_scheduled();
  dismantle(queue);
  return depth;
}

// References must be given up one by one. A start takes this up again if it was cut short.
void Catalog::dismantle(Queue& queue) {
  if (!queue.has_references() || queue.depth() == 0) return bury(queue);
  queue.put_back_all();
  const auto drop = [&queue](const Delivery& delivery) {
    queue.remove({delivery.receipt.lane, delivery.receipt.sequence});
    return true;
  };
  sweeps_.start(queue.dispatcher(), {.visit = drop, .done = [this, &queue](std::uint64_t) { bury(queue); }});
}

void Catalog::bury(Queue& queue) {
  queue.erase();
  // Its dispatcher may be what called us.
  context_.batcher.after_commit([this, id = queue.definition().id] { by_id_.erase(id); });
}

std::uint64_t Catalog::remove_topic(const std::string& name) {
  std::uint64_t messages = 0;
  while (const Binding* binding = named(multicast_, name)) messages += remove(*binding->queues.back());
  if (!anycast_.contains(name)) context_.duplicates.forget(name);
  const auto topic = topics_.find(name);
  context_.batcher.changes().erase(state_key(StateRow::kDefinition, topic->second.id));
  topics_.erase(topic);
  return messages;
}

}  // namespace baton::queues
