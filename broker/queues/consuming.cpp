#include "broker/queues/consuming.h"

#include <tuple>
#include <utility>

#include "base/log.h"
#include "broker/message/address.h"
#include "broker/queues/components.h"
#include "broker/selector/core_spelling.h"

namespace baton::queues {
namespace {

std::string topic_and_selector(const std::string& topic, const std::string& selector) {
  return selector.empty() ? fmt::format("'{}' with no selector", topic)
                          : fmt::format("'{}' with the selector \"{:.200}\"", topic, selector);
}

Queue& subscription_for(Components& components, const ConsumeRequest& request) {
  Catalog& catalog = components.catalog;
  const NamedSubscription wanted = request.subscription.value_or(NamedSubscription{Uuid::random().text()});
  check_plain_name(wanted.name);
  Queue* old = catalog.find(wanted.name);
  if (old != nullptr) {
    const Definition& stored = old->definition();
    if (stored.kind != QueueKind::kSubscription)
      throw Refused(Refused::Why::kConflict, "'{}' is a queue, so no subscription can have that name",
                    wanted.name);
    const bool same =
        request.address.empty() ||
        (stored.address == request.address && same_selector(stored.selector, request.selector) &&
         stored.ignored_sender == request.ignored_sender && stored.temporary != wanted.durable);
    const bool shareable = same && stored.shared && (wanted.shared || request.address.empty());
    if (old->distributor().consumer_count() > 0 && !shareable)
      throw Refused(Refused::Why::kConflict, "the subscription '{}' is in use{}", wanted.name,
                    same ? "" : " with another topic or selector");
    if (same) {
      if (Definition shared = stored; wanted.shared && !std::exchange(shared.shared, true))
        catalog.redefine(*old, std::move(shared));
      return *old;
    }
    if (!request.may_replace && !stored.temporary)
      throw Refused(Refused::Why::kForbidden,
                    "the subscription '{}' has another topic or selector, and this user may not delete it",
                    wanted.name);
  } else if (request.address.empty()) {
    throw Refused(Refused::Why::kNotFound, "there is no subscription '{}'", wanted.name);
  }
  check_name(request.address);
  if (request.subscription) catalog.check_not_reserved(request.address, wanted.name);
  check_policy(request.options.policy, false, components.context.batcher.feature_level());
  std::ignore = components.context.filter_within_quota(request.selector);
  if (!is_pattern(request.address)) {
    Address topic = components.addresses.look_up(request.address);
    components.addresses.ensure_exists(topic, AddressKind::kTopic);
  }
  if (old == nullptr) {
    catalog.check_room();
  } else {
    const Definition& stored = old->definition();
    log::warning(
        "Replaced the subscription '{}' and dropped its {} messages: it was to {}, and client {} asks for "
        "{}{}",
        wanted.name, old->depth(), topic_and_selector(stored.address, stored.selector), request.client,
        topic_and_selector(request.address, request.selector),
        stored.ignored_sender == request.ignored_sender ? "" : " and another no-local setting");
    catalog.remove(*old);
  }
  return catalog.create({.kind = QueueKind::kSubscription,
                         .name = wanted.name,
                         .address = request.address,
                         .selector = request.selector,
                         .ignored_sender = request.ignored_sender,
                         .temporary = !wanted.durable,
                         .shared = wanted.shared,
                         .auto_created = true,
                         .policy = request.options.policy});
}

void remove_if_unused(Catalog& catalog, Queue& subscription) {
  if (subscription.distributor().consumer_count() == 0 && !subscription.kept()) catalog.remove(subscription);
}

Queue& queue_for(Components& components, Address address, const ConsumeRequest& request) {
  // A consumer that asks for a queue keeps its selector to itself, and does not give it to a subscription.
  const bool subscribes = request.kind != AddressKind::kQueue && !request.browse;
  QueueOptions options = request.options;
  if (subscribes && options.selector.empty() &&
      components.addresses.names_subscription(address, request.kind))
    options.selector = request.selector;
  components.addresses.ensure_exists(address, request.kind, &options);
  if (Queue* named = address.named) {
    const std::string& stored = named->definition().selector;
    // Without this refusal, the consumer would silently get only what both selectors pick.
    if (request.kind == AddressKind::kTopic && subscribes && !stored.empty() && !request.selector.empty() &&
        !same_selector(request.selector, stored)) {
      throw Refused(
          Refused::Why::kConflict,
          "the subscription '{}' has the selector \"{:.200}\": use that, or delete the subscription",
          request.address, stored);
    }
    return *named;
  }
  if (Queue* namesake = components.catalog.find(QualifiedName{request.address, request.address});
      namesake != nullptr && namesake->definition().kind == QueueKind::kQueue) {
    return *namesake;
  }
  std::vector<Queue*> next;
  address.binding->add_queues(Bindings::Pick::kNext, next);
  return *next.front();
}

}  // namespace

std::string Consuming::source_for(const std::string& address, AddressKind asked) const {
  const Queue* queue = components_.catalog.find(address);
  const Address found = components_.addresses.look_up(address);
  const bool elsewhere = queue != nullptr && queue->definition().address != address && !found.has_queues() &&
                         components_.addresses.kind_of(found, asked) == AddressKind::kQueue;
  return elsewhere ? queue->definition().address + "::" + address : address;
}

std::unique_ptr<Feed> Consuming::consume(const ConsumeRequest& request, Consumer& consumer) {
  Catalog& catalog = components_.catalog;
  ReaderOptions options{
      .priority = request.priority, .id = request.id, .client = request.client, .selector = request.selector};
  const Address address = components_.addresses.look_up(request.address);
  Queue* queue = nullptr;
  if (request.address.empty() ||
      (!address.qualified() && components_.addresses.kind_of(address, request.kind) == AddressKind::kTopic)) {
    queue = &subscription_for(components_, request);
  } else {
    options.filter = components_.context.filter_within_quota(request.selector);
    options.browse = request.browse;
    queue = &queue_for(components_, address, request);
  }
  if (const std::uint64_t most = queue->policy().max_consumers;
      most > 0 && !options.browse && queue->distributor().consumer_count() >= most) {
    throw Refused(Refused::Why::kTooManyConsumers,
                  "'{}' already has {} consumers, which is its max_consumers", queue->definition().name,
                  most);
  }
  if (queue->definition().kind == QueueKind::kSubscription && queue->definition().temporary) {
    options.on_detached = [&catalog, queue] { remove_if_unused(catalog, *queue); };
  }
  return queue->distributor().attach(consumer, std::move(options));
}

std::unique_ptr<PartReader> Consuming::read_parts(const Parts& parts, PartReader::OnRead on_read) {
  return std::make_unique<PartReader>(components_.context, parts, std::move(on_read));
}

void Consuming::settle(Receipt receipt, Outcome outcome) {
  Queue* queue = components_.catalog.find(receipt.queue_id);
  if (queue == nullptr || queue->definition().deleted) return;
  const Place place{receipt.subqueue, receipt.sequence};
  if (receipt.copy_for == 0) return queue->settle(place, outcome);
  if (outcome == Outcome::kReleased || outcome == Outcome::kFailed)
    queue->distributor().offer_again(receipt.copy_for, place);
}

void Consuming::settle_lost(const std::vector<Receipt>& receipts, bool blame_first) {
  Queue* queue = receipts.empty() ? nullptr : components_.catalog.find(receipts.front().queue_id);
  if (queue != nullptr && !queue->definition().deleted) queue->failures().settle_lost(receipts, blame_first);
}

Handle Consuming::subscribe(const ConsumeRequest& request) {
  Catalog& catalog = components_.catalog;
  Queue& subscription = subscription_for(components_, request);
  if (!subscription.definition().temporary || std::exchange(subscription.kept(), true)) return nullptr;
  return {&catalog, [&catalog, id = subscription.definition().id](void* /*nothing*/) {
            Queue* queue = catalog.find(id);
            if (queue == nullptr || queue->definition().deleted) return;
            queue->kept() = false;
            remove_if_unused(catalog, *queue);
          }};
}

void Consuming::unsubscribe(const std::string& name) {
  Queue* queue = components_.catalog.find(name);
  if (queue == nullptr || queue->definition().kind != QueueKind::kSubscription) return;
  if (queue->distributor().consumer_count() > 0)
    throw Refused(Refused::Why::kConflict, "the subscription '{}' still has consumers", name);
  components_.catalog.remove(*queue);
}

TemporaryAddress Consuming::create_temporary(AddressKind kind, std::string name) {
  Catalog& catalog = components_.catalog;
  if (name.empty()) name = components_.addresses.temporary_name();
  check_plain_name(name);
  refuse_pattern(name);
  if (catalog.find(name) != nullptr || catalog.find_topic(name) != nullptr)
    throw Refused(Refused::Why::kConflict, "the temporary address '{}' already exists", name);
  Definition definition{.name = name, .address = name, .temporary = true};
  catalog.check_room();
  if (kind == AddressKind::kTopic) {
    catalog.create_topic(std::move(definition));
  } else {
    catalog.create(std::move(definition));
  }
  const auto remove = [&catalog, name](void* /*nothing*/) {
    if (Queue* queue = catalog.find(name)) catalog.remove(*queue);
    if (catalog.find_topic(name) != nullptr) catalog.remove_topic(name);
  };
  return {name, Handle(&catalog, remove)};
}

Duration Consuming::waiting_for_memory() const {
  return components_.context.disk_reader.waiting_for_memory();
}

}  // namespace baton::queues
