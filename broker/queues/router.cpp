#include "broker/queues/router.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "broker/message/address.h"
#include "broker/message/refused.h"
#include "broker/queues/format_check.h"

namespace baton::queues {
namespace {

// The rest of an entry is left for settlements, tallies and a gateway's keys.
constexpr std::uint64_t kEntryRoom = Changes::kMaxBytes - 64 * kMiB;
constexpr std::uint64_t kRowOverhead = 256;

std::string_view plain_address(const Message& message) { return split_name(message.address).address; }

// Backlogs get their own copy of a small payload, which costs less than a reference.
bool shared_with_backlogs(std::uint64_t payload_size, FeatureLevel level) {
  return level >= FeatureLevel::k2 && payload_size >= SharedBodies::kLargeBodyBytes;
}

bool is_full_and(const Queue* queue, std::string_view action) {
  return queue->room(0) == 0 && queue->policy().when_full == action;
}

void check_no_gateway(const std::string& address, const std::vector<Queue*>& backlogs) {
  if (!backlogs.empty())
    throw Refused(Refused::Why::kUnsupported, "a gateway copies '{}', and gateways take no streamed messages",
                  address);
}

bool likely_to_move(const Message& message, const Queue& queue) {
  return message.scheduled() || queue.policy().redelivery_delay > 0ms || queue.expiry_of(message);
}

}  // namespace

std::uint64_t most_entry_bytes(const Message& message, std::uint64_t queues, std::uint64_t backlogs,
                               FeatureLevel level) {
  const std::uint64_t payload = message.payload.size();
  const bool large = shared_with_backlogs(payload, level);
  const bool copy_for_each = message.scheduled() && level < FeatureLevel::k2;
  const std::uint64_t payloads = large ? 1 : backlogs + (copy_for_each ? queues : 1);
  const std::uint64_t heads = backlogs + 1 + (large || message.scheduled() ? queues : 0);
  const std::uint64_t id_bytes = message.duplicate_id.empty() ? 0 : 2 * message.address.size() + kRowOverhead;
  return payloads * payload + heads * (message.variable_bytes() - payload) +
         (queues + backlogs + 1) * kRowOverhead + id_bytes;
}

void Router::add_queues(const Address& address, AddressKind kind, const Message* message,
                        std::vector<Queue*>& out) {
  const Bindings::Pick pick = message == nullptr ? Bindings::Pick::kAll : Bindings::Pick::kNext;
  std::vector<const Divert*> taken;
  const auto arrive = [&](const Address& at, AddressKind as) {
    if (at.has_topic()) ++at.topic->uses;
    if (diverts_.empty() || at.qualified() || !diverts_.follow(at.text, message, taken))
      return addresses_.queues_behind(at, as, pick, out, message);
    for (const Queue* passed : at.binding->queues) ++passed->definition().uses;
  };
  diverts_.begin_message();
  arrive(address, kind);
  for (std::size_t next = 0; next < taken.size();) {
    const Divert& divert = *taken[next++];
    Address to = addresses_.look_up(divert.to);
    const AddressKind as = message == nullptr ? divert.kind : addresses_.open_for_send(to, divert.kind);
    arrive(to, as);
  }
}

// Every queue and backlog that a message to the address might reach.
const Router::Route& Router::widest_route(const std::string& address, AddressKind kind) {
  route_.queues.clear();
  route_.backlogs.clear();
  const Address found = addresses_.look_up(address);
  add_queues(found, kind, nullptr, route_.queues);
  catalog_.bindings().add_backlogs(found.name.address, route_.backlogs);
  return route_;
}

std::uint64_t Router::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  const Route& route = widest_route(address, kind);
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  for (Queue* queue : route.queues) room = std::min(room, queue->credit(message_size));
  for (const Queue* backlog : route.backlogs) room = std::min(room, backlog->room(message_size));
  return room;
}

bool Router::holds_back(const std::string& address, AddressKind kind) {
  const Route& route = widest_route(address, kind);
  const auto holds = [](const Queue* queue) { return is_full_and(queue, "hold"); };
  return std::ranges::any_of(route.queues, holds) || std::ranges::any_of(route.backlogs, holds);
}

bool Router::queues_full(const std::string& address, AddressKind kind) {
  return std::ranges::any_of(widest_route(address, kind).queues, [](Queue* queue) {
    return queue->credit(0) == 0 || is_full_and(queue, "refuse");
  });
}

std::uint64_t Router::disk_credit(std::uint64_t producer, const std::string& address, AddressKind kind,
                                  std::uint64_t message_size) {
  const Route& route = widest_route(address, kind);
  const std::uint64_t rows = std::max<std::uint64_t>(route.queues.size(), 1) + route.backlogs.size() + 1;
  // A streamed message asks for room part by part.
  message_size = std::min(message_size, config::Limits::kLargestMessage);
  const bool once = shared_with_backlogs(message_size, context_.batcher.feature_level());
  return context_.disk.credit(producer,
                              (once ? 1 : route.backlogs.size() + 1) * message_size + rows * kRowOverhead);
}

bool Router::disk_takes(const std::vector<Message>& messages, std::uint64_t other_bytes) {
  if (context_.disk.takes_send(Changes::kMaxBytes)) return true;
  std::uint64_t bytes = other_bytes;
  for (const Message& message : messages) {
    const Route& route = widest_route(message.address, message.kind);
    bytes += most_entry_bytes(message, std::max<std::uint64_t>(route.queues.size(), 1), route.backlogs.size(),
                              context_.batcher.feature_level());
  }
  return context_.disk.takes_send(bytes);
}

void Router::plan(Message& message, const std::string& sender, Route& route, bool overfills) {
  const std::uint64_t limit = context_.settings.limits.max_message_size;
  if (message.size() > limit)
    throw Refused(Refused::Why::kLimit, "the message has {} bytes, and limits.max_message_size is {}",
                  message.size(), limit);

  route.queues.clear();
  route.backlogs.clear();
  message.sent_at = context_.loop.wall_time();
  Address address = addresses_.look_up(message.address);
  route.drops_reply = address.gone();
  message.kind = addresses_.open_for_send(address, message.kind);
  add_queues(address, message.kind, &message, route.queues);
  catalog_.bindings().add_backlogs(address.name.address, route.backlogs);
  route.work = 1 + route.queues.size() + route.backlogs.size();
  const auto passed_over = [&](const Queue* queue) {
    const std::string& ignored = queue->definition().ignored_sender;
    return (!ignored.empty() && ignored == sender) || !queue->takes(message);
  };
  std::erase_if(route.queues, passed_over);
  std::erase_if(route.backlogs, passed_over);
  if (message.parts) check_no_gateway(message.address, route.backlogs);
  for (const Queue* queue : route.queues)
    if (!overfills && is_full_and(queue, "refuse"))
      throw Refused(Refused::Why::kLimit, "'{}' is full, and its policy is to refuse",
                    queue->definition().name);
  route.dropped = 0 < std::erase_if(route.queues, [&](Queue* queue) {
                    const bool drops = is_full_and(queue, "drop");
                    if (drops) ++queue->counters().dropped;
                    return drops;
                  });

  const FeatureLevel level = context_.batcher.feature_level();
  const std::uint64_t bytes = most_entry_bytes(message, route.queues.size(), route.backlogs.size(), level);
  route.cost = {bytes, bytes - std::min(bytes, most_entry_bytes(message, 1, 0, level))};
}

void Router::check_streaming(const std::string& address) {
  require_feature_level(context_.batcher.feature_level(), FeatureLevel::k2, "streaming a message");
  check_no_gateway(address, widest_route(address, AddressKind::kAny).backlogs);
}

void Router::check_room(Cost cost) {
  const auto remedy = [this] {
    return context_.batcher.feature_level() < FeatureLevel::k2
               ? ". After `baton upgrade finish`, the copies share one body"
               : "";
  };
  if (context_.batcher.open_bytes() + cost.bytes > kEntryRoom)
    throw Refused(Refused::Why::kLimit, "storing all copies would take {}, and one write holds at most {}{}",
                  format_bytes(cost.bytes), format_bytes(kEntryRoom), remedy());
  if (cost.copy_bytes > context_.memory.largest_item())
    throw Refused(Refused::Why::kLimit,
                  "storing all copies would take {}, which is over a quarter of limits.max_memory{}",
                  format_bytes(cost.bytes), remedy());
  context_.disk.check_send(cost.bytes);
}

bool Router::is_duplicate(const Message& message) const {
  if (message.duplicate_id.empty()) return false;
  if (prepared_.has_duplicate_id(message))
    throw Refused(Refused::Why::kConflict,
                  "a message to '{}' has the duplicate ID of one in a prepared XA transaction: send it again "
                  "once that is decided",
                  message.address);
  return context_.duplicates.contains(plain_address(message), message.duplicate_id) && !message.imported;
}

std::uint64_t Router::publish(Message& message, const std::string& sender, bool overfills) {
  if (is_duplicate(message)) {
    ++context_.statistics.duplicates;
    return 1;
  }
  plan(message, sender, route_, overfills);
  // The sender of a single reply is told that the requester has left. A transaction is not refused for that,
  // since its rollback would only have the request redelivered.
  if (route_.drops_reply) addresses_.check_not_deleted(addresses_.look_up(message.address));
  check_room(route_.cost);
  store(std::move(message), route_);
  return route_.work;
}

Router::Route Router::plan_in_transaction(Message& message, const std::string& sender, Cost planned) {
  // Messages of one transaction may share an ID, which then stands for the whole transaction.
  if (is_duplicate(message)) {
    ++context_.statistics.duplicates;
    throw Refused(Refused::Why::kDuplicate, "a message to '{}' has a duplicate ID that was used before",
                  message.address);
  }
  Route route;
  plan(message, sender, route, false);
  check_room(planned + route.cost);
  return route;
}

void Router::store(Message message, const Route& route) {
  if (route.drops_reply) {
    ++context_.statistics.dropped_replies;
    return;
  }
  if (route.queues.empty() && !route.dropped) ++context_.statistics.unrouted;
  if (!message.duplicate_id.empty()) context_.duplicates.add(plain_address(message), message.duplicate_id);
  // The payload's own reservation covers one copy.
  if (route.cost.copy_bytes > 0) context_.reserve_until_commit(route.cost.copy_bytes);
  const bool backlogs_share = shared_with_backlogs(message.payload.size(), context_.batcher.feature_level());
  const std::uint64_t rows = route.queues.size() + (backlogs_share ? route.backlogs.size() : 0);
  const bool moves = route.queues.size() == 1 && likely_to_move(message, *route.queues.front());
  const StoredMessage stored = context_.bodies.share(std::move(message), rows, moves);
  for (Queue* queue : route.queues) queue->add(stored);
  for (Queue* backlog : route.backlogs) backlog->add(backlogs_share ? stored : StoredMessage{stored.message});
}

PreparedRow::Send Router::prepare(Message message, const Route& route) {
  PreparedRow::Send send;
  for (const Queue* queue : route.queues) send.queues.push_back(queue->definition().id);
  for (const Queue* backlog : route.backlogs) send.queues.push_back(backlog->definition().id);
  if (!send.queues.empty()) {
    send.body = context_.bodies.store(message);
    log_send(context_.batcher.changes(), 0);  // Its rows come with the commit.
  }
  if (route.drops_reply) message.duplicate_id.clear();
  message.payload = {};
  message.parts.reset();
  send.head = std::move(message);
  return send;
}

void Router::store_prepared(const PreparedRow::Send& send) {
  Message message = send.head;
  message.sent_at = context_.loop.wall_time();
  if (!message.duplicate_id.empty()) context_.duplicates.add(plain_address(message), message.duplicate_id);
  std::vector<Queue*> queues;
  for (const std::uint64_t id : send.queues)
    if (Queue* queue = catalog_.find(id); queue != nullptr && !queue->definition().deleted)
      queues.push_back(queue);
  if (queues.empty()) {
    ++(is_temporary(message.address) ? context_.statistics.dropped_replies : context_.statistics.unrouted);
    return;
  }
  log_send(context_.batcher.changes(), queues.size());
  const StoredMessage stored = context_.bodies.share_moved(std::move(message), queues.size(), send.body);
  for (Queue* queue : queues) queue->add(stored);
}

void Router::put(const std::vector<Queue*>& queues, Message message, Reference body) {
  message.sent_at = context_.loop.wall_time();
  message.failed_deliveries = 0;
  message.duplicate_id.clear();
  const StoredMessage stored = context_.bodies.share_moved(std::move(message), queues.size(), body);
  for (Queue* queue : queues) queue->add(stored);
}

Queue& Router::put(const std::string& queue, Message message, Reference body) {
  Queue* found = catalog_.find(queue_in(queue));
  Queue& target = found != nullptr ? *found : create_for_moves(queue);
  put(std::vector{&target}, std::move(message), body);
  return target;
}

// It ignores every limit, since a message that has left its queue must go somewhere.
Queue& Router::create_for_moves(const std::string& name) {
  const QualifiedName parts = split_name(name);
  Definition queue{.name = std::string(queue_in(name)),
                   .address = std::string(parts.address),
                   .shared = true,
                   .auto_created = true};
  if (!parts.queue.empty()) {
    if (catalog_.find_topic(queue.address) == nullptr)
      catalog_.create_topic({.name = queue.address, .auto_created = true}, false);
    queue.kind = QueueKind::kSubscription;
    queue.selector = "_AMQ_ORIG_QUEUE IS NOT NULL";  // It is not meant for what is sent to the topic.
  }
  return catalog_.create(std::move(queue));
}

}  // namespace baton::queues
