#include "broker/queues/consuming.h"

#include <tuple>
#include <utility>

#include "base/log.h"
#include "broker/message/address.h"
#include "broker/queues/components.h"

namespace baton::queues {
namespace {

std::string topic_and_selector(const std::string& topic, const std::string& selector) {
  return selector.empty() ? fmt::format("'{}' with no selector", topic)
                          : fmt::format("'{}' with the selector \"{:.200}\"", topic, selector);
}

Queue& subscription_for(Context& context, Catalog& catalog, const ConsumeRequest& request) {
  const NamedSubscription wanted = request.subscription.value_or(NamedSubscription{Uuid::random().text()});
  check_plain_name(wanted.name);
  Queue* old = catalog.find(wanted.name);
  if (old != nullptr) {
    const Definition& stored = old->definition();
    if (stored.kind != QueueKind::kSubscription)
      throw Refused(Refused::Why::kConflict, "'{}' is a queue, so no subscription can have that name",
                    wanted.name);
    const bool same = request.address.empty() ||
                      (stored.address == request.address && stored.selector == request.selector &&
                       stored.ignored_sender == request.ignored_sender && stored.temporary != wanted.durable);
    const bool shareable = same && stored.shared && (wanted.shared || request.address.empty());
    if (old->dispatcher().consumer_count() > 0 && !shareable)
      throw Refused(Refused::Why::kConflict, "the subscription '{}' is in use{}", wanted.name,
                    same ? "" : " with another topic or selector");
    if (same) {
      if (Definition shared = stored; wanted.shared && !std::exchange(shared.shared, true))
        catalog.redefine(*old, std::move(shared));
      return *old;
    }
  } else if (request.address.empty()) {
    throw Refused(Refused::Why::kNotFound, "there is no subscription '{}'", wanted.name);
  }
  check_name(request.address);
  if (request.subscription) catalog.check_not_reserved(wanted.name);
  std::ignore = context.filter_for(request.selector);
  if (!is_pattern(request.address)) catalog.resolve(request.address, AddressKind::kTopic);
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
                         .shared = wanted.shared});
}

Queue& queue_for(Catalog& catalog, const ConsumeRequest& request) {
  // One that asks for a queue means its selector as on any queue: for itself alone.
  const bool subscribes = request.kind != AddressKind::kQueue && !request.browse;
  if (Queue* named = catalog.resolve(request.address, request.kind, subscribes ? request.selector : "")) {
    const std::string& stored = named->definition().selector;
    // It would silently get only what both selectors pick.
    if (request.kind == AddressKind::kTopic && subscribes && !stored.empty() && !request.selector.empty() &&
        request.selector != stored) {
      throw Refused(
          Refused::Why::kConflict,
          "the subscription '{}' has the selector \"{:.200}\": use that, or delete the subscription",
          request.address, stored);
    }
    return *named;
  }
  if (Queue* namesake = catalog.find(QualifiedName{request.address, request.address});
      namesake != nullptr && namesake->definition().kind == QueueKind::kQueue) {
    return *namesake;
  }
  std::vector<Queue*> next;
  catalog.bindings().add_queues(request.address, Bindings::Pick::kNext, next);
  return *next.front();
}

}  // namespace

std::string Consuming::source_for(const std::string& address, AddressKind asked) const {
  const Queue* queue = components_.catalog.find(address);
  const bool elsewhere = queue != nullptr && queue->definition().address != address &&
                         components_.catalog.kind_of(address, asked) == AddressKind::kQueue &&
                         components_.catalog.bindings().queues_on(address).empty();
  return elsewhere ? queue->definition().address + "::" + address : address;
}

std::unique_ptr<Feed> Consuming::consume(const ConsumeRequest& request, Consumer& consumer) {
  Catalog& catalog = components_.catalog;
  ReaderOptions options{.client = request.client, .selector = request.selector};
  const bool qualified = !split_name(request.address).queue.empty();
  Queue* queue = nullptr;
  if (request.address.empty() ||
      (!qualified && catalog.kind_of(request.address, request.kind) == AddressKind::kTopic)) {
    queue = &subscription_for(components_.context, catalog, request);
  } else {
    options.filter = components_.context.filter_for(request.selector);
    options.browse = request.browse;
    queue = &queue_for(catalog, request);
  }
  if (queue->definition().kind == QueueKind::kSubscription && queue->definition().temporary) {
    options.on_detached = [&catalog, queue] {
      if (queue->dispatcher().consumer_count() == 0) catalog.remove(*queue);
    };
  }
  return queue->dispatcher().attach(consumer, std::move(options));
}

void Consuming::settle(Receipt receipt, Outcome outcome) {
  Queue* queue = components_.catalog.find(receipt.queue_id);
  if (queue != nullptr && !queue->definition().deleted)
    queue->settle({receipt.subqueue, receipt.sequence}, outcome);
}

void Consuming::settle_lost(const std::vector<Receipt>& receipts, bool blame_first) {
  Queue* queue = receipts.empty() ? nullptr : components_.catalog.find(receipts.front().queue_id);
  if (queue != nullptr && !queue->definition().deleted) queue->settle_lost(receipts, blame_first);
}

void Consuming::unsubscribe(const std::string& name) {
  Queue* queue = components_.catalog.find(name);
  if (queue == nullptr || queue->definition().kind != QueueKind::kSubscription) return;
  if (queue->dispatcher().consumer_count() > 0)
    throw Refused(Refused::Why::kConflict, "the subscription '{}' still has consumers", name);
  components_.catalog.remove(*queue);
}

TemporaryAddress Consuming::create_temporary(AddressKind kind) {
  Catalog& catalog = components_.catalog;
  const std::string name = catalog.temporary_name();
  Definition definition{.name = name, .address = name, .temporary = true};
  catalog.check_room();
  kind == AddressKind::kTopic ? catalog.create_topic(std::move(definition))
                              : void(catalog.create(std::move(definition)));
  const auto remove = [&catalog, name](void* /*nothing*/) {
    if (Queue* queue = catalog.find(name)) catalog.remove(*queue);
    if (catalog.find_topic(name) != nullptr) catalog.remove_topic(name);
  };
  return {name, Handle(&catalog, remove)};
}

Duration Consuming::waiting_for_memory() const { return components_.context.loader.waiting_for_memory(); }

}  // namespace baton::queues
