#include "broker/queues/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "broker/message/address.h"
#include "broker/message/refused.h"
#include "broker/queues/format_check.h"

namespace baton::queues {
namespace {

template <typename Value>
const Value* named(const Catalog::ByName<Value>& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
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

AddressKind Catalog::kind_of(std::string_view address, AddressKind asked) const {
  if (asked != AddressKind::kAny) return asked;
  // One consumer's queue on a pattern must not change what the pattern's subscribers get.
  if (is_pattern(address)) return AddressKind::kTopic;
  if (has_queues(address)) return AddressKind::kQueue;
  const bool topic = topics_.contains(address) || context_.settings.queues.topic_by_default;
  return topic ? AddressKind::kTopic : AddressKind::kQueue;
}

void Catalog::check_auto_create(std::string_view address) const {
  if (is_temporary(address))
    throw Refused(Refused::Why::kNotFound, "the temporary address '{}' does not exist any more", address);
  if (!context_.settings.queues.auto_create)
    throw Refused(Refused::Why::kNotFound,
                  "'{}' does not exist, and queues.auto_create is off: make it with `baton queue create`",
                  address);
}

AddressKind Catalog::kind_for_send(std::string_view address, AddressKind asked) const {
  const AddressKind kind = kind_of(address, asked);
  if (kind == AddressKind::kTopic)
    return !topics_.contains(address) && has_queues(address) ? AddressKind::kQueue : kind;
  const bool follows = context_.settings.queues.queue_sends_reach_topics || is_temporary(address);
  return follows && topics_.contains(address) && !has_queues(address) ? AddressKind::kTopic : kind;
}

Queue* Catalog::resolve(std::string_view address, AddressKind asked, const std::string& selector) {
  const QualifiedName name = split_whole_name(address);
  if (!name.queue.empty()) {
    if (Queue* queue = find(name)) return queue;
    check_auto_create(address);
    return &create_named(address, asked, {}, selector);
  }
  const bool topic = kind_of(address, asked) == AddressKind::kTopic;
  if (topic ? topics_.contains(address) : has_queues(address)) return nullptr;
  check_auto_create(address);
  if (topic) {
    create_topic({.name = std::string(address)});
    return nullptr;
  }
  create_named(address, asked, {}, {});
  if (topics_.contains(address)) {
    context_.warnings.warn(
        context_.loop.now(),
        fmt::format("A client has created a queue '{}' beside the topic of that name. Sends that "
                    "do not ask for the topic now go to the queue; see "
                    "queues.queue_sends_reach_topics",
                    address));
  }
  return nullptr;
}

void Catalog::queues_behind(std::string_view address, AddressKind asked, Bindings::Pick pick,
                            std::vector<Queue*>& out) {
  if (const QualifiedName name = split_name(address); !name.queue.empty()) {
    if (Queue* queue = find(name)) out.push_back(queue);
    return;
  }
  const bool topic = kind_for_send(address, asked) == AddressKind::kTopic;
  if (topic) {
    const auto& subscriptions = bindings_.subscriptions_on(address);
    out.insert(out.end(), subscriptions.begin(), subscriptions.end());
  } else {
    bindings_.add_queues(address, pick, out);
    bindings_.add_wildcard_queues(address, pick, out);
  }
  if (topic || asked == AddressKind::kTopic || context_.settings.queues.wildcards_match_queues)
    bindings_.add_wildcard_subscriptions(address, out);
}

void Catalog::check_same_kind(std::string_view address, AddressKind kind) {
  const bool queue = has_queues(address);
  if (kind == AddressKind::kAny || queue == topics_.contains(address) ||
      queue == (kind == AddressKind::kQueue))
    return;
  std::vector<Queue*> by_wildcard;
  if (queue) bindings_.add_wildcard_subscriptions(address, by_wildcard);
  if (by_wildcard.empty())
    throw Refused(Refused::Why::kConflict, "'{}' is a {} here, and the message is for a {}", address,
                  queue ? "queue" : "topic", queue ? "topic" : "queue");
}

std::string Catalog::temporary_name() const {
  return temporary_prefix_ + Uuid::random().text().substr(temporary_prefix_.size() - kTemporaryPrefix.size());
}

void Catalog::check_not_deleted(std::string_view address) const {
  if (is_gone(address) && address.starts_with(temporary_prefix_)) check_auto_create(address);
}

bool Catalog::is_gone(std::string_view address) const {
  const std::string_view plain = split_name(address).address;
  return is_temporary(plain) && !has_queues(plain) && !topics_.contains(plain);
}

void Catalog::check_room() const {
  const std::uint64_t limit = context_.settings.limits.max_queues;
  if (by_name_.size() + topics_.size() >= limit)
    throw Refused(Refused::Why::kLimit, "there are already {} queues and topics (limits.max_queues)", limit);
}

void Catalog::check_not_reserved(std::string_view name) const {
  const config::QueuePolicy& policy = context_.settings.queues.policy;
  if (policy.dead_letter_queue == name || policy.expiry_queue == name || reserved_.contains(name) ||
      name == kUnreadableQueue || name == kParkingQueue) {
    throw Refused(Refused::Why::kConflict, "the name '{}' is kept for dead or expired messages", name);
  }
}

void Catalog::count_reserved(const Queue& queue, int change) {
  for (const std::string& name : {queue.policy().dead_letter_queue, queue.policy().expiry_queue}) {
    reserved_[name] += change;
    if (reserved_[name] == 0) reserved_.erase(name);
  }
}

// A queue on an address that is only a topic would take the messages away from the topic's subscribers.
bool Catalog::names_subscription(std::string_view name, AddressKind asked) const {
  const auto [address, queue] = split_name(name);
  return !queue.empty() && (kind_of(address, asked) == AddressKind::kTopic ||
                            (topics_.contains(address) && !has_queues(address)));
}

Queue& Catalog::create_named(std::string_view name, AddressKind asked, const PolicyChange& policy,
                             const std::string& selector) {
  const auto [address, qualified] = split_name(name);
  const std::string_view queue = qualified.empty() ? address : qualified;
  check_name(address);
  check_plain_name(queue);
  if (const Queue* other = find(queue))
    throw Refused(Refused::Why::kConflict, "the queue '{}' already exists, as '{}::{}'", queue,
                  other->definition().address, queue);
  const bool subscription = names_subscription(name, asked);
  if (subscription) std::ignore = context_.filter_for(selector);
  // The first release would load such a queue, and then route nothing to it.
  if (!subscription && is_pattern(address))
    require_feature_level(context_.batcher.feature_level(), FeatureLevel::k2, "a queue on a pattern");
  if (subscription || queue != address) check_not_reserved(queue);
  check_room();
  if (subscription && !is_pattern(address) && !topics_.contains(address))
    create_topic({.name = std::string(address)});
  return create({.kind = subscription ? QueueKind::kSubscription : QueueKind::kQueue,
                 .name = std::string(queue),
                 .address = std::string(address),
                 .selector = subscription ? selector : "",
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
                                 encode_definition(definition, context_.batcher.feature_level()));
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

void Catalog::redefine(Queue& queue, Definition definition) {
  const bool backlog = definition.kind == QueueKind::kBacklog;
  if (backlog) bindings_.remove(queue);
  count_reserved(queue, -1);
  queue.redefine(std::move(definition));
  count_reserved(queue, 1);
  if (backlog) bindings_.add(queue);
}

void Catalog::bind(Queue& queue) {
  const Definition& definition = queue.definition();
  (definition.kind == QueueKind::kBacklog ? backlogs_ : by_name_)[definition.name] = &queue;
  bindings_.add(queue);
  count_reserved(queue, 1);
}

void Catalog::unbind(Queue& queue) {
  const Definition& definition = queue.definition();
  (definition.kind == QueueKind::kBacklog ? backlogs_ : by_name_).erase(definition.name);
  bindings_.remove(queue);
  count_reserved(queue, -1);
  if (!has_queues(definition.address) && !topics_.contains(definition.address))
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
    queue.remove({delivery.receipt.subqueue, delivery.receipt.sequence});
    return true;
  };
  sweeps_.start(queue.dispatcher(), {.visit = drop, .done = [this, &queue](std::uint64_t) { bury(queue); }});
}

void Catalog::bury(Queue& queue) {
  queue.erase();
  // Its dispatcher may be what called us.
  context_.batcher.after_commit([this, id = queue.definition().id] { by_id_.erase(id); });
}

void Catalog::remove_topic(const std::string& name, std::function<void(std::uint64_t messages)> done,
                           std::uint64_t messages) {
  constexpr int kSubscriptionsPerStep = 128;
  for (int step = 0; !bindings_.subscriptions_on(name).empty(); ++step) {
    if (step == kSubscriptionsPerStep)
      return context_.slicer.post([this, name, done, messages] { remove_topic(name, done, messages); });
    messages += remove(*bindings_.subscriptions_on(name).back());
  }
  // Another removal of it may have finished meanwhile.
  if (const auto topic = topics_.find(name); topic != topics_.end()) {
    if (!has_queues(name)) context_.duplicates.forget(name);
    context_.batcher.changes().erase(state_key(StateRow::kDefinition, topic->second.id));
    topics_.erase(topic);
  }
  if (done) done(messages);
}

}  // namespace baton::queues
