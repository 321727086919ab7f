#include "broker/queues/administration.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "broker/message/address.h"
#include "broker/queues/components.h"

namespace baton::queues {
namespace {

void check_policy(const PolicyChange& policy) {
  for (const auto& name : {policy.dead_letter_queue, policy.expiry_queue}) {
    if (!name || name->empty()) continue;
    check_plain_name(*name);
    if (is_pattern(*name))
      throw Refused(Refused::Why::kInvalid, "'{}' is not the plain name of a queue", *name);
  }
}

template <typename Value>
void set_if_given(std::optional<Value>& field, const std::optional<Value>& given) {
  if (given) field = given;
}

Queue& existing(const Catalog& catalog, const std::string& name) {
  if (Queue* queue = catalog.find_any(name)) return *queue;
  if (catalog.find_topic(name) != nullptr)
    throw Refused(Refused::Why::kInvalid,
                  "'{}' is a topic, which holds no messages: name one of its subscriptions", name);
  throw Refused(Refused::Why::kNotFound, "there is no queue '{}'", name);
}

// Hands each selected message to `act`, and removes it in the same entry.
void take_each(Sweeps& sweeps, Queue& queue, Filter filter, std::uint64_t limit,
               std::function<void(const Message&)> act, Administration::Count done) {
  const WithoutRoom without_room = act ? WithoutRoom::kWaitForLive : WithoutRoom::kTakeDead;
  auto visit = [&queue, act = std::move(act)](const Delivery& delivery) {
    queue.remove({delivery.receipt.subqueue, delivery.receipt.sequence});
    if (act) act(*delivery.message);
    return true;
  };
  sweeps.start(queue.dispatcher(), {.filter = std::move(filter),
                                    .limit = limit,
                                    .without_room = without_room,
                                    .visit = std::move(visit),
                                    .done = std::move(done)});
}

// Where a retry sends the message. A parked one names an address, which may be a topic.
std::vector<Queue*> homes_of(Catalog& catalog, const Message& message) {
  std::vector<Queue*> homes;
  if (!message.origin) return homes;
  const std::string& origin = message.origin->queue;
  if (message.origin->cause != DeadCause::kParked) {
    if (Queue* queue = catalog.find(origin)) homes.push_back(queue);
  } else {
    // The address may exist here as the other kind, or be a topic whose only subscribers are wildcards.
    const bool has_queue = !catalog.bindings().queues_on(origin).empty();
    const bool as_topic = !has_queue && catalog.find_topic(origin) != nullptr;
    catalog.queues_behind(origin, as_topic ? AddressKind::kTopic : message.kind, Bindings::Pick::kNext,
                          homes);
    if (homes.empty() && has_queue)
      catalog.queues_behind(origin, AddressKind::kQueue, Bindings::Pick::kNext, homes);
  }
  std::erase_if(homes, [&](const Queue* home) { return !home->takes(message); });
  return homes;
}

}  // namespace

void Administration::create(const std::string& name, AddressKind kind, const PolicyChange& policy, Task done,
                            const std::string& selector) {
  Catalog& catalog = components_.catalog;
  check_policy(policy);
  if (!selector.empty() && !catalog.names_subscription(name, kind))
    throw Refused(
        Refused::Why::kInvalid,
        "only a subscription has a selector: name it as TOPIC::NAME, with --topic if the topic is new");
  if (is_temporary(name))
    throw Refused(Refused::Why::kInvalid, "names that start with '{}' are for temporary addresses",
                  kTemporaryPrefix);
  if (split_whole_name(name).queue.empty() && kind == AddressKind::kTopic) {
    if (catalog.find_topic(name) != nullptr)
      throw Refused(Refused::Why::kConflict, "the topic '{}' already exists", name);
    if (policy != PolicyChange{})
      throw Refused(Refused::Why::kInvalid,
                    "a topic holds no messages: give the policy to its subscriptions");
    catalog.create_topic({.name = name});
  } else {
    if (components_.catalog.find_any(name) != nullptr)
      throw Refused(Refused::Why::kConflict, "the queue '{}' already exists", name);
    // Likelier a wish to set the policy of all matching queues, unless a queue is asked for in so many words.
    if (kind != AddressKind::kQueue && !catalog.names_subscription(name, kind))
      refuse_pattern(split_name(name).address);
    catalog.create_named(name, kind, policy, selector);
  }
  components_.context.batcher.when_committed(std::move(done));
}

void Administration::change_policy(const std::string& name, const PolicyChange& policy, Task done) {
  check_policy(policy);
  Queue& queue = existing(components_.catalog, name);
  Definition definition = queue.definition();
  set_if_given(definition.policy.max_messages, policy.max_messages);
  set_if_given(definition.policy.max_bytes, policy.max_bytes);
  set_if_given(definition.policy.max_deliveries, policy.max_deliveries);
  set_if_given(definition.policy.redelivery_delay, policy.redelivery_delay);
  set_if_given(definition.policy.time_to_live, policy.time_to_live);
  set_if_given(definition.policy.dead_letter_queue, policy.dead_letter_queue);
  set_if_given(definition.policy.expiry_queue, policy.expiry_queue);
  components_.catalog.redefine(queue, std::move(definition));
  components_.context.batcher.when_committed(std::move(done));
}

void Administration::set_paused(const std::string& name, bool paused, Task done) {
  Queue& queue = existing(components_.catalog, name);
  Definition definition = queue.definition();
  definition.paused = paused;
  components_.catalog.redefine(queue, std::move(definition));
  components_.context.batcher.when_committed(std::move(done));
}

void Administration::remove(const std::string& name, Count done) {
  Catalog& catalog = components_.catalog;
  const auto report = [this, done = std::move(done)](std::uint64_t messages) {
    components_.context.batcher.when_committed([done, messages] { done(messages); });
  };
  if (components_.catalog.find_any(name) == nullptr && catalog.find_topic(name) != nullptr)
    return catalog.remove_topic(name, report);
  report(catalog.remove(existing(components_.catalog, name)));
}

void Administration::purge(const std::string& name, const Selection& selection, Count done) {
  Queue& queue = existing(components_.catalog, name);
  Filter filter = components_.context.filter_for(selection.selector);
  const bool all = !filter && selection.limit == Selection{}.limit;
  const std::uint64_t scheduled = all ? queue.purge_scheduled() : 0;
  auto report = [done = std::move(done), scheduled](std::uint64_t messages) { done(scheduled + messages); };
  if (all && !queue.has_references()) {
    components_.context.batcher.when_committed(
        [report = std::move(report), messages = queue.purge_available()] { report(messages); });
  } else {
    take_each(components_.sweeps, queue, std::move(filter), selection.limit, nullptr, std::move(report));
  }
}

void Administration::move(const std::string& name, const std::string& to, const Selection& selection,
                          Count done) {
  Queue& queue = existing(components_.catalog, name);
  Filter filter = components_.context.filter_for(selection.selector);
  const Queue& target = existing(components_.catalog, to);
  if (&target == &queue) throw Refused(Refused::Why::kInvalid, "'{}' cannot be moved to itself", name);
  if (Filter wanted = components_.context.filter_for(target.definition().selector)) {
    filter = [selected = std::move(filter), wanted = std::move(wanted)](const Message& message,
                                                                        std::uint32_t failures) {
      return (!selected || selected(message, failures)) && wanted(message, 0);
    };
  }
  auto put = [this, target_name = target.definition().name](const Message& message) {
    components_.context.forward(target_name, message);
  };
  take_each(components_.sweeps, queue, std::move(filter), selection.limit, std::move(put), std::move(done));
}

void Administration::retry(const std::string& name, const Selection& selection, Count done) {
  Queue& queue = existing(components_.catalog, name);
  // A sweep acts on a message as soon as its filter has picked it.
  const auto homes = std::make_shared<std::vector<Queue*>>();
  auto can_return = [this, homes, filter = components_.context.filter_for(selection.selector)](
                        const Message& message, std::uint32_t failures) {
    if (filter && !filter(message, failures)) return false;
    *homes = homes_of(components_.catalog, message);
    return !homes->empty();
  };
  const auto send_back = [this, homes](Message message) {
    message.origin.reset();
    components_.router.put(*homes, std::move(message));
  };
  take_each(components_.sweeps, queue, std::move(can_return), selection.limit, send_back, std::move(done));
}

void Administration::browse(const std::string& name, const Selection& selection,
                            std::function<void(std::vector<Delivery>)> done) {
  Queue& queue = existing(components_.catalog, name);
  const auto found = std::make_shared<std::vector<Delivery>>();
  auto keep = [found, bytes = std::size_t{0}](const Delivery& delivery) mutable {
    found->push_back(delivery);
    bytes += sizeof(Message) + delivery.message->payload.size();
    return bytes < kMaxBrowseBytes;
  };
  components_.sweeps.start(queue.dispatcher(), {.filter = components_.context.filter_for(selection.selector),
                                                .limit = selection.limit,
                                                .browse = true,
                                                .visit = std::move(keep),
                                                .done = [found, done = std::move(done)](std::uint64_t) {
                                                  done(std::move(*found));
                                                }});
}

std::vector<QueueStatus> Administration::list() const {
  std::vector<QueueStatus> all;
  const auto& queues = components_.catalog.queues();
  const auto& topics = components_.catalog.topics();
  all.reserve(queues.size() + topics.size());
  auto topic = topics.begin();
  for (const auto& [name, queue] : queues) {
    for (; topic != topics.end() && topic->first < name; ++topic) all.push_back(topic_status(topic->second));
    all.push_back(queue->status());
  }
  for (; topic != topics.end(); ++topic) all.push_back(topic_status(topic->second));
  return all;
}

std::vector<std::string> Administration::names_around(const std::string& name) const {
  constexpr int kEachSide = 100;
  std::vector<std::string> names;
  const auto add_from = [&](const auto& by_name) {
    auto other = by_name.lower_bound(name);
    for (int step = 0; step < kEachSide && other != by_name.begin(); ++step) --other;
    // Whoever knows the name of a temporary address may send to it.
    for (int step = 0; step < 2 * kEachSide && other != by_name.end(); ++step, ++other)
      if (!is_temporary(other->first)) names.push_back(other->first);
  };
  add_from(components_.catalog.queues());
  add_from(components_.catalog.topics());
  return names;
}

std::vector<ConsumerStatus> Administration::consumers(const std::string& name) const {
  Queue* queue = components_.catalog.find_any(name);
  return queue == nullptr ? std::vector<ConsumerStatus>{}
                          : queue->dispatcher().consumers(kMaxListedConsumers);
}

Statistics Administration::statistics() const { return components_.router.statistics(); }

}  // namespace baton::queues
