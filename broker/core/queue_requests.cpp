#include "broker/core/queue_requests.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/ids.h"
#include "broker/core/from_amqp.h"
#include "broker/message/address.h"
#include "broker/selector/selector.h"

namespace baton::core {
namespace {

using queues::QueueKind;

// A client only looks for one name among them, or for a second.
constexpr std::size_t kMostListedNames = 16;
// The JMS client makes a temporary topic as a queue with this filter, which no message passes.
constexpr std::string_view kTemporaryTopicFilter = "_AMQX=-1";
constexpr std::size_t kQueueOptions = 16;
constexpr std::size_t kAddressOptions = 6;

void check_length(const std::string& name) {
  if (name.size() > 3 * kMaxNameBytes)
    throw Refused(Refused::Why::kInvalid, "a name must have 1 to {} bytes, not {}", kMaxNameBytes,
                  name.size());
}

}  // namespace

void QueueRequests::check_selector(const std::string& selector) {
  try {
    std::ignore = Selector(selector);
  } catch (const Error& error) {
    throw Exception(Code::kBadFilter, "{}", error.what());
  }
}

template <typename Change>
void QueueRequests::answer_after(Request request, std::string_view what, const Change& change) {
  try {
    change();
  } catch (const Refused& refused) {
    return channel_.refuse(request, what, Exception(refused));
  } catch (const Exception& exception) {
    return channel_.refuse(request, what, exception);
  }
  channel_.answer_when_committed(request);
}

// To a user without rights, nothing exists and all may be created. The attempt then names the missing right.
void QueueRequests::query_queue(const std::string& name) {
  auto queue = peer_.names.find_queue(name);
  // Before it sends to an address, a client would make a queue of that name, which nobody reads, beside the
  // address's other queues.
  if (const auto first = peer_.client.destinations().names_on(peer_.names.target(name).address, 1);
      !queue && !first.empty()) {
    queue = peer_.client.destinations().find_queue(first.front());
    if (queue && queue->kind != QueueKind::kQueue) queue.reset();
  }
  if (queue && !peer_.client.destinations().may_see(queue->address)) queue.reset();
  if (peer_.names.queue_name(name) == kManagementAddress)
    queue = {.address = std::string(kManagementAddress)};
  describe(name, queue);
}

void QueueRequests::describe(const std::string& name, const std::optional<queues::QueueStatus>& found) {
  const session::Destinations destinations = peer_.client.destinations();
  const queues::QueueStatus queue = found.value_or(queues::QueueStatus{});
  const std::string asked = peer_.names.address(name).address;
  const bool may_create = destinations.auto_create(asked) || !destinations.may_see(asked);
  // The client compares it with its own name for the topic, which may have a prefix.
  const bool as_queried =
      !last_queried_.empty() && peer_.names.address(last_queried_).address == queue.address;
  const std::string_view address =
      as_queried ? split_name(last_queried_).address : shown_address(queue.address);
  channel_.replies.answer(channel_.replies.reserve(), Packet::kQueueInfo, [&](Writer& fields) {
    fields.flag(found.has_value()).flag(!queue.temporary).flag(queue.temporary);
    fields.count(queue.consumers).i64(static_cast<std::int64_t>(queue.depth));
    fields.simple_string_or_null(CoreFilter{queue.selector, queue.ignored_sender}.text());
    fields.simple_string_or_null(address).simple_string_or_null(found ? name : "");
    fields.flag(may_create).flag(false).flag(false);
    fields.i8(routing_of(queue.kind == QueueKind::kQueue ? AddressKind::kQueue : AddressKind::kTopic));
    // Client 2.19 fails on a null in the last option, "configuration-managed".
    fields.i32(-1).nulls(kQueueOptions).flag(true).flag(false);
  });
}

bool QueueRequests::is_temporary_topic(std::string_view name) const {
  return name.starts_with(kNamedTemporaryPrefix) && peer_.client.destinations().has_topic(name);
}

void QueueRequests::query_address(const std::string& name) {
  const session::Destinations destinations = peer_.client.destinations();
  const std::string address = peer_.names.address(name).address;
  last_queried_ = name.substr(0, 3 * kMaxNameBytes);
  const bool visible = destinations.may_see(address);
  // One that the broker named needs no creating, even if it is gone: the send finds out.
  const bool taken_as_there = address == kManagementAddress || (is_temporary(name) && visible);
  const bool exists = taken_as_there || (visible && destinations.exists(address));
  // JMS's names are UUIDs, and never come to mean anything else.
  if (exists && address.starts_with(kNamedTemporaryPrefix) && Uuid::parse(shown_address(address)))
    peer_.names.note_temporary(shown_address(address));

  std::vector<std::string> names;
  if (exists) {
    const auto asked = peer_.names.find_queue(name);
    const bool has_asked = asked && asked->address == address;
    const QualifiedName parts = split_name(name);
    if (has_asked || is_temporary_topic(address))
      names.emplace_back(parts.queue.empty() ? parts.address : parts.queue);
    for (std::string& other : destinations.names_on(address, kMostListedNames))
      if (!has_asked || other != asked->name) names.push_back(std::move(other));
  }
  const bool may_create = destinations.auto_create(address) || !visible || is_pattern(address);
  channel_.replies.answer(channel_.replies.reserve(), Packet::kAddressInfo, [&](Writer& fields) {
    fields.flag(exists).count(names.size());
    for (const std::string& each : names) fields.simple_string(each);
    fields.flag(may_create).flag(may_create).flag(false).i32(-1).nulls(kAddressOptions);
  });
}

// An address is a topic or the name of its queues, so one for queues needs no creating.
void QueueRequests::create_address(Reader& fields) {
  const std::string name = fields.simple_string();
  bool topic = false;
  for (const char routing : fields.take(fields.i32()))
    topic |= kind_of_routing(routing) == AddressKind::kTopic;
  const Request request{fields.flag()};
  const bool unasked = fields.flag();
  answer_after(request, "an address", [&] {
    check_length(name);
    const Target target = peer_.names.address(name);
    last_missing_ = unasked ? name : "";
    if (!topic || target.kind == AddressKind::kQueue || is_temporary(target.address)) return;
    // Most likely a temporary topic.
    if (unasked && Uuid::parse(name)) return peer_.names.note_temporary(name);
    peer_.client.destinations().create_topic(target.address);
  });
}

void QueueRequests::create_queue(const NewQueue& queue) {
  answer_after(queue.request, "a queue", [&] { create(queue); });
}

void QueueRequests::create(const NewQueue& queue) {
  for (const std::string& each : {queue.address, queue.name}) check_length(each);
  session::NameOptions asked;
  for (const auto& [option, value] : queue.options) asked.set(option, value);
  const std::string_view name = peer_.names.queue_name(queue.name);
  Target target = peer_.names.address(queue.address);
  if (target.kind == AddressKind::kAny) target.kind = queue.kind;

  if (const auto existing = peer_.names.find_queue(name)) {
    // A subscription without a client ID has another name here, and leaves its own free for a queue.
    const bool namesake = target.kind == AddressKind::kQueue && shown_address(existing->name) != name;
    const bool same = existing->address == target.address &&
                      CoreFilter{existing->selector, existing->ignored_sender}.text() ==
                          CoreFilter::parse(queue.filter).text();
    if (queue.shared && !same)
      throw Exception(Code::kOtherSubscription,
                      "'{}' exists with another topic or selector: unsubscribe first", name);
    if (queue.shared) return;
    if (!namesake && peer_.client.destinations().may_see(existing->address))
      throw Exception(Code::kQueueExists, "the queue '{}' already exists", name);
  }
  if (queue.temporary && name == shown_address(target.address))
    return create_temporary(queue, name, asked.queue.policy);
  if (target.kind != AddressKind::kQueue)
    return create_subscription(queue, std::move(target.address), asked.queue.policy);
  if (queue.temporary || (queue.shared && !queue.durable))
    throw Exception(Code::kUnsupported,
                    "a temporary queue must have its address's name, and cannot be shared");
  check_selector(queue.filter);
  asked.queue.selector = queue.filter;
  const bool gone = target.address.starts_with(kNamedTemporaryPrefix) &&
                    !peer_.client.destinations().exists(target.address);
  peer_.client.destinations().create_queue(gone ? std::string(shown_address(target.address)) : target.address,
                                           std::string(name), asked.queue);
}

void QueueRequests::create_temporary(const NewQueue& queue, std::string_view name,
                                     const queues::PolicyChange& policy) {
  // A client that replies to a temporary queue which is gone would make it anew, and never delete it.
  if (std::exchange(last_missing_, {}) == queue.address || is_temporary(name))
    return peer_.names.note_temporary(name);
  const bool topic = queue.filter == kTemporaryTopicFilter;
  // It is deleted with its connection in any case.
  const queues::PolicyChange harmless{.auto_delete = policy.auto_delete,
                                      .auto_delete_delay = policy.auto_delete_delay};
  if ((!topic && !queue.filter.empty()) || policy != harmless)
    throw Exception(Code::kUnsupported, "a temporary queue can have neither a filter nor options");
  if (peer_.client.destinations().exists(name))
    throw Exception(Code::kQueueExists, "the address '{}' already exists", name);
  peer_.client.create_temporary(topic ? AddressKind::kTopic : AddressKind::kQueue, true,
                                std::string(kNamedTemporaryPrefix).append(name));
}

// A JMS subscription gets the name that it would have through AMQP. Any other keeps its own.
std::string QueueRequests::subscription_name(const NewQueue& queue) const {
  const std::string_view name = peer_.names.queue_name(queue.name);
  const auto named = NamedSubscription::parse(name, queue.durable);
  const bool jms =
      named && split_name(queue.address).queue.empty() &&
      (queue.shared || !queue.durable || (!peer_.client_id.empty() && named->client_id == peer_.client_id));
  return jms ? named->queue() : std::string(name);
}

void QueueRequests::create_subscription(const NewQueue& queue, std::string topic,
                                        const queues::PolicyChange& policy) {
  session::Client& client = peer_.client;
  const CoreFilter filter = CoreFilter::parse(queue.filter);
  check_selector(filter.selector);
  if (peer_.subscriptions.size() >= client.clients().limits().max_links)
    throw Refused(Refused::Why::kLimit, "the connection has {} temporary subscriptions (limits.max_links)",
                  peer_.subscriptions.size());
  if (!client.destinations().exists(topic)) {
    topic = shown_address(topic);
    // After a failover a client makes its subscriptions again, but not its temporary topics.
    if (!queue.request.wants_reply && is_unguessable(topic))
      topic = client.create_temporary(AddressKind::kTopic, true, std::string(kNamedTemporaryPrefix) + topic);
  }
  const std::string name = subscription_name(queue);
  if (client.destinations().find_queue(name))
    throw Exception(Code::kQueueExists, "the queue '{}' already exists", name);
  const bool stays = !queue.temporary && (queue.durable || !queue.shared);
  const bool of_one_client =
      !queue.shared && queue.durable && !peer_.client_id.empty() && split_name(queue.address).queue.empty();
  Handle handle = client.destinations().create_subscription(
      {std::move(topic), {name, stays, !of_one_client}, filter.selector, filter.ignored_sender, policy});
  if (handle) peer_.subscriptions[name] = std::move(handle);
  // Without a client ID, this is the only place where the client says who it is.
  if (!filter.ignored_sender.empty()) client.send_as(filter.ignored_sender);
}

void QueueRequests::delete_queue(const std::string& name) {
  answer_after({}, "a deletion", [&] { remove(name); });
}

void QueueRequests::remove(const std::string& name) {
  session::Client& client = peer_.client;
  const auto queue = peer_.names.find_queue(name);
  const std::string stored = queue ? queue->name : peer_.names.address(name).address;
  if (queue && queue->consumers > 0) throw Exception(Code::kIllegalState, "'{}' still has consumers", name);
  if (client.owns_temporary(stored)) return client.delete_temporary(stored);
  if (const auto own = peer_.subscriptions.find(stored); own != peer_.subscriptions.end()) {
    peer_.subscriptions.erase(own);
  } else if (queue) {
    client.destinations().remove(*queue);
  } else {
    throw Exception(Code::kNoQueue, "there is no queue '{:.200}'", name);
  }
}

}  // namespace baton::core
