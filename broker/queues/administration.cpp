#include "broker/queues/administration.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "broker/message/address.h"
#include "broker/queues/browser.h"
#include "broker/queues/components.h"

namespace baton::queues {
namespace {

Queue& existing(const Catalog& catalog, const std::string& name) {
  if (Queue* queue = catalog.find_any(name)) return *queue;
  if (catalog.find_topic(name) != nullptr)
    throw Refused(Refused::Why::kInvalid,
                  "'{}' is a topic, which holds no messages: name one of its subscriptions", name);
  throw Refused(Refused::Why::kNotFound, "there is no queue '{}'", name);
}

// Stores a message in other queues. Its body is as Router::put() takes it.
using Forward = std::function<void(Message message, Reference body)>;

// Removes the messages that `sweep` and `only` select. Each goes to `forward`, if that is set, in the same
// entry.
void remove_each(Components& components, Queue& queue, const std::optional<MessagePlace>& only, Sweep sweep,
                 Forward forward) {
  if (only) {
    const auto* due = std::get_if<DuePlace>(&only->place);
    if (only->owner != (due != nullptr ? queue.schedule().tally().id : queue.definition().id))
      return components.context.batcher.when_committed([done = std::move(sweep.done)] { done(0); });
    if (due != nullptr)
      return queue.schedule().remove(
          {*due, std::move(sweep.filter), std::move(forward), std::move(sweep.done)});
    sweep.only = std::get<Place>(only->place);
  }
  sweep.without_room = forward ? WithoutRoom::kWaitForLive : WithoutRoom::kTakeDead;
  sweep.visit = [&queue, forward = std::move(forward)](const Delivery& delivery) {
    const Reference body = queue.remove({delivery.receipt.subqueue, delivery.receipt.sequence});
    if (forward) forward(*delivery.message, body);
    return true;
  };
  components.sweeps.start(queue.distributor(), std::move(sweep));
}

Need need_of(const Filter& selector) { return selector ? Need::kPayloads : Need::kHeads; }

// The queues to which a retry sends the message. A parked one names an address, which may be a topic.
std::vector<Queue*> homes_of(Components& components, const Message& message) {
  std::vector<Queue*> homes;
  if (!message.origin) return homes;
  if (message.origin->cause != DeadCause::kParked) {
    if (Queue* queue = components.catalog.find(message.origin->queue)) homes.push_back(queue);
  } else {
    // The address may exist here as the other kind, or be a topic whose only subscribers are wildcards.
    Addresses& addresses = components.addresses;
    const Address origin = addresses.look_up(message.origin->queue);
    const bool as_topic = !origin.has_queues() && origin.has_topic();
    addresses.queues_behind(origin, as_topic ? AddressKind::kTopic : message.kind, Bindings::Pick::kNext,
                            homes);
    if (homes.empty() && origin.has_queues())
      addresses.queues_behind(origin, AddressKind::kQueue, Bindings::Pick::kNext, homes);
  }
  std::erase_if(homes, [&](const Queue* home) { return !home->takes(message); });
  return homes;
}

}  // namespace

void Administration::create(const std::string& name, AddressKind kind, const QueueOptions& options,
                            Task done) {
  Catalog& catalog = components_.catalog;
  const Address address = components_.addresses.look_up(name);
  const bool subscription = components_.addresses.names_subscription(address, kind);
  if (is_temporary(name))
    throw Refused(Refused::Why::kInvalid, "names that start with '{}' are for temporary addresses",
                  kTemporaryPrefix);
  if (split_whole_name(name).queue.empty() && kind == AddressKind::kTopic) {
    if (catalog.find_topic(name) != nullptr)
      throw Refused(Refused::Why::kConflict, "the topic '{}' already exists", name);
    if (options != QueueOptions{.auto_created = options.auto_created})
      throw Refused(
          Refused::Why::kInvalid,
          "a topic holds no messages: give the policy or selector to a subscription, as TOPIC::NAME");
    catalog.create_topic({.name = name, .auto_created = options.auto_created});
  } else {
    if (components_.catalog.find_any(name) != nullptr)
      throw Refused(Refused::Why::kConflict, "the queue '{}' already exists", name);
    // An operator who names a pattern most likely wants to set the policy of all matching queues. So a queue
    // on a pattern is made only if a queue is asked for explicitly.
    if (kind != AddressKind::kQueue && !subscription) refuse_pattern(address.name.address);
    components_.addresses.create_queue(address, subscription, options);
  }
  components_.context.batcher.when_committed(std::move(done));
}

void Administration::define(const std::string& name, QueueKind kind, const QueueOptions& options) {
  Catalog& catalog = components_.catalog;
  if (kind == QueueKind::kTopic) {
    if (catalog.find_topic(name) != nullptr) return catalog.set_auto_created(name, options.auto_created);
    return catalog.create_topic({.name = name, .auto_created = options.auto_created});
  }
  if (catalog.find_any(name) == nullptr)
    return components_.addresses.create_queue(components_.addresses.look_up(name),
                                              kind == QueueKind::kSubscription, options);
  Queue& queue = existing(catalog, name);
  Definition definition = queue.definition();
  components_.addresses.check_options(options, definition.kind == QueueKind::kSubscription);
  definition.selector = options.selector;
  definition.ignored_sender = options.ignored_sender;
  definition.shared = options.shared;
  definition.auto_created = options.auto_created;
  definition.policy = options.policy;
  catalog.redefine(queue, std::move(definition));
}

void Administration::change_policy(const std::string& name, const PolicyChange& policy, Task done,
                                   const std::vector<const config::PolicyField*>& unset) {
  check_policy(policy, false, components_.context.batcher.feature_level());
  Queue& queue = existing(components_.catalog, name);
  Definition definition = queue.definition();
  if (definition.auto_created) definition.policy.auto_delete.reset();
  for (const config::PolicyField* field : unset) field->unset(definition.policy);
  apply_change(definition.policy, policy);
  definition.auto_created = false;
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

void Administration::remove(const std::string& name, Count done, AddressKind kind) {
  Catalog& catalog = components_.catalog;
  const auto report = [this, done = std::move(done)](std::uint64_t messages) {
    components_.context.batcher.when_committed([done, messages] { done(messages); });
  };
  if ((kind == AddressKind::kTopic || catalog.find_any(name) == nullptr) &&
      catalog.find_topic(name) != nullptr)
    return catalog.remove_topic(name, report);
  report(catalog.remove(existing(components_.catalog, name)));
}

void Administration::purge(const std::string& name, const Selection& selection, Count done) {
  Queue& queue = existing(components_.catalog, name);
  Filter filter = components_.context.filter_for(selection.selector);
  const bool all = !filter && !selection.only && selection.limit == Selection{}.limit;
  const std::uint64_t scheduled = all ? queue.purge_scheduled() : 0;
  auto report = [done = std::move(done), scheduled](std::uint64_t messages) { done(scheduled + messages); };
  if (all && !queue.has_references()) {
    components_.context.batcher.when_committed(
        [report = std::move(report), messages = queue.purge_available()] { report(messages); });
  } else {
    remove_each(
        components_, queue, selection.only,
        {.filter = filter, .limit = selection.limit, .need = need_of(filter), .done = std::move(report)},
        nullptr);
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
  auto put = [this, target_name = target.definition().name](Message message, Reference body) {
    log_move(components_.context.batcher.changes(), 1);
    components_.router.put(target_name, std::move(message), body);
  };
  remove_each(components_, queue, selection.only,
              {.filter = filter, .limit = selection.limit, .need = need_of(filter), .done = std::move(done)},
              std::move(put));
}

void Administration::retry(const std::string& name, const Selection& selection, Count done) {
  Queue& queue = existing(components_.catalog, name);
  // The filter leaves its result here for `send_back`, which the sweep calls straight after it.
  const auto homes = std::make_shared<std::vector<Queue*>>();
  auto can_return = [this, homes, filter = components_.context.filter_for(selection.selector)](
                        const Message& message, std::uint32_t failures) {
    if (filter && !filter(message, failures)) return false;
    *homes = homes_of(components_, message);
    return !homes->empty();
  };
  const auto send_back = [this, homes](Message message, Reference body) {
    message.origin.reset();
    log_move(components_.context.batcher.changes(), homes->size());
    components_.router.put(*homes, std::move(message), body);
  };
  remove_each(components_, queue, selection.only,
              {.filter = std::move(can_return), .limit = selection.limit, .done = std::move(done)},
              send_back);
}

void Administration::browse(const std::string& name, const Selection& selection,
                            std::function<void(std::vector<Browsed>)> done, BrowseOptions options) {
  if (!options.holder.empty() &&
      !existing(components_.catalog, name).distributor().has_consumer(options.holder))
    throw Refused(Refused::Why::kNotFound, "'{}' has no consumer or connection with the ID {:.100}", name,
                  options.holder);
  const auto browser = std::make_shared<Browser>(components_, existing(components_.catalog, name), selection,
                                                 std::move(options), std::move(done));
  std::list<Handle>& browsers = components_.browsers;
  browser->start([&browsers, place = browsers.insert(browsers.end(), browser)] { browsers.erase(place); });
}

void Administration::visit_queues(std::string_view after,
                                  const std::function<bool(const QueueFigures&)>& visit) const {
  const auto& queues = components_.catalog.queues();
  for (auto next = queues.upper_bound(after); next != queues.end(); ++next) {
    QueueFigures figures = next->second->figures();
    next->second->distributor().find_longest_stuck(figures);
    if (!visit(figures)) return;
  }
}

void Administration::visit_topics(const std::function<void(const QueueFigures&)>& visit) const {
  for (const auto& [name, topic] : components_.catalog.topics())
    visit({.name = name, .address = name, .kind = QueueKind::kTopic});
}

QueueStatus Administration::status_of(const QueueFigures& figures) const {
  return figures.kind == QueueKind::kTopic ? topic_status(*components_.catalog.find_topic(figures.name))
                                           : components_.catalog.find(figures.id)->status();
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

std::vector<std::pair<Definition, std::uint64_t>> Administration::definitions() const {
  std::vector<std::pair<Definition, std::uint64_t>> all;
  for (const auto& [name, topic] : components_.catalog.topics())
    if (!topic.temporary) all.emplace_back(topic, 0);
  for (const auto& [name, queue] : components_.catalog.queues())
    if (!queue->definition().temporary && !is_temporary(queue->definition().address))
      all.emplace_back(queue->definition(), queue->depth());
  return all;
}

bool Administration::holds_messages(const std::string& name, bool topic) const {
  const auto holds = [this](const Queue* queue) {
    return queue != nullptr && (queue->depth() > 0 || components_.prepared.sends_to(queue->definition().id));
  };
  return topic ? std::ranges::any_of(components_.catalog.bindings().on(name).subscriptions, holds)
               : holds(components_.catalog.find_any(name));
}

std::map<std::string, std::string> Administration::policy_sources(const std::string& name) const {
  const Queue* queue = components_.catalog.find_any(name);
  return queue == nullptr ? std::map<std::string, std::string>{}
                          : components_.context.policies.sources(queue->definition());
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
                          : queue->distributor().consumers(kMaxListedConsumers);
}

Statistics Administration::statistics() const {
  const Context& context = components_.context;
  Statistics statistics = context.statistics;
  statistics.cached_bytes = context.cache.used();
  statistics.disk_full = context.disk.holds_producers();
  return statistics;
}

}  // namespace baton::queues
