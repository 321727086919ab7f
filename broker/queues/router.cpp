#include "broker/queues/router.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "broker/message/address.h"
#include "broker/message/refused.h"

namespace baton::queues {
namespace {

// The rest of an entry is left for settlements, tallies and a gateway's keys.
constexpr std::uint64_t kEntryRoom = Changes::kMaxBytes - 64 * kMiB;
constexpr std::uint64_t kRowOverhead = 256;

std::string_view plain_address(const Message& message) { return split_name(message.address).address; }

}  // namespace

std::uint64_t most_entry_bytes(const Message& message, std::uint64_t queues, std::uint64_t backlogs) {
  const std::uint64_t copies = backlogs + (message.scheduled() ? queues : 1);
  const std::uint64_t id_bytes = message.duplicate_id.empty() ? 0 : 2 * message.address.size() + kRowOverhead;
  return copies * (message.variable_bytes() + kRowOverhead) + queues * kRowOverhead + id_bytes;
}

Statistics Router::statistics() const {
  Statistics statistics = context_.statistics;
  statistics.cached_bytes = context_.cache.used();
  statistics.disk_full = context_.disk.holds_producers();
  return statistics;
}

std::uint64_t Router::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  route_.queues.clear();
  catalog_.queues_behind(address, kind, Bindings::Pick::kAll, route_.queues);
  catalog_.bindings().add_backlogs(split_name(address).address, route_.queues);
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  for (const Queue* queue : route_.queues) room = std::min(room, queue->room(message_size));
  return room;
}

Router::Copies Router::most_copies(const std::string& address, AddressKind kind) {
  route_.queues.clear();
  route_.backlogs.clear();
  catalog_.queues_behind(address, kind, Bindings::Pick::kAll, route_.queues);
  catalog_.bindings().add_backlogs(split_name(address).address, route_.backlogs);
  return {std::max<std::uint64_t>(route_.queues.size(), 1), route_.backlogs.size()};
}

std::uint64_t Router::disk_credit(std::uint64_t producer, const std::string& address, AddressKind kind,
                                  std::uint64_t message_size) {
  const auto [queues, backlogs] = most_copies(address, kind);
  return context_.disk.credit(producer,
                              (backlogs + 1) * (message_size + kRowOverhead) + queues * kRowOverhead);
}

bool Router::disk_takes(const std::vector<Message>& messages, std::uint64_t other_bytes) {
  if (context_.disk.takes_send(Changes::kMaxBytes)) return true;
  std::uint64_t bytes = other_bytes;
  for (const Message& message : messages) {
    const auto [queues, backlogs] = most_copies(message.address, message.kind);
    bytes += most_entry_bytes(message, queues, backlogs);
  }
  return context_.disk.takes_send(bytes);
}

bool Router::queues_full(const std::string& address, AddressKind kind) {
  route_.queues.clear();
  catalog_.queues_behind(address, kind, Bindings::Pick::kAll, route_.queues);
  return std::ranges::any_of(route_.queues, [](const Queue* queue) { return queue->room(0) == 0; });
}

AddressKind Router::open(const std::string& address, AddressKind asked) {
  if (catalog_.is_gone(address)) return asked;
  const QualifiedName name = split_name(address);
  if (name.queue.empty()) {
    refuse_pattern(address);
    catalog_.resolve(address, catalog_.kind_for_send(address, asked));
    return catalog_.kind_of(address, asked);
  }
  if (catalog_.find(name) == nullptr && !catalog_.names_subscription(address, asked))
    refuse_pattern(name.address);
  const Queue* queue = catalog_.resolve(address, asked);
  return queue->definition().kind == QueueKind::kQueue ? AddressKind::kQueue : AddressKind::kTopic;
}

void Router::plan(Message& message, const std::string& sender, Route& route) {
  const std::uint64_t limit = context_.settings.limits.max_message_size;
  if (message.payload.size() > limit)
    throw Refused(Refused::Why::kLimit, "the message has {} bytes, and limits.max_message_size is {}",
                  message.payload.size(), limit);

  route.queues.clear();
  route.backlogs.clear();
  message.sent_at = context_.loop.wall_time();
  route.drops_reply = catalog_.is_gone(message.address);
  message.kind = open(message.address, message.kind);
  catalog_.queues_behind(message.address, message.kind, Bindings::Pick::kNext, route.queues);
  catalog_.bindings().add_backlogs(plain_address(message), route.backlogs);
  route.work = 1 + route.queues.size() + route.backlogs.size();
  const auto passed_over = [&](const Queue* queue) {
    const std::string& ignored = queue->definition().ignored_sender;
    return (!ignored.empty() && ignored == sender) || !queue->takes(message);
  };
  std::erase_if(route.queues, passed_over);
  std::erase_if(route.backlogs, passed_over);
  route.bytes = most_entry_bytes(message, route.queues.size(), route.backlogs.size());
}

void Router::check_entry_room(std::uint64_t bytes) {
  if (context_.batcher.changes().bytes().size() + bytes > kEntryRoom)
    throw Refused(Refused::Why::kLimit, "storing all copies would take {}, and one write holds at most {}",
                  format_bytes(bytes), format_bytes(kEntryRoom));
  context_.disk.check_send(bytes);
}

bool Router::is_duplicate(const Message& message) const {
  return !message.duplicate_id.empty() &&
         context_.duplicates.contains(plain_address(message), message.duplicate_id);
}

std::uint64_t Router::publish(Message& message, const std::string& sender) {
  if (is_duplicate(message)) {
    ++context_.statistics.duplicates;
    return 1;
  }
  plan(message, sender, route_);
  // A lone send can be told that its requester has left. Refusing a transaction would only repeat the
  // request.
  if (route_.drops_reply) catalog_.check_not_deleted(message.address);
  check_entry_room(route_.bytes);
  store(std::move(message), route_);
  return route_.work;
}

Router::Route Router::plan_in_transaction(Message& message, const std::string& sender,
                                          std::uint64_t planned_bytes) {
  // Messages of one transaction may share an ID, which then stands for the whole transaction.
  if (is_duplicate(message)) {
    ++context_.statistics.duplicates;
    throw Refused(Refused::Why::kConflict, "a message to '{}' has a duplicate ID that was used before",
                  message.address);
  }
  Route route;
  plan(message, sender, route);
  check_entry_room(planned_bytes + route.bytes);
  return route;
}

void Router::store(Message message, const Route& route) {
  if (route.drops_reply) {
    ++context_.statistics.dropped_replies;
    return;
  }
  if (route.queues.empty()) ++context_.statistics.unrouted;
  if (!message.duplicate_id.empty()) context_.duplicates.add(plain_address(message), message.duplicate_id);
  const MessagePtr stored = std::make_shared<Message>(std::move(message));
  const bool shared = route.queues.size() > 1 && !stored->scheduled();
  const std::uint64_t body_id = shared ? context_.bodies.store(*stored, route.queues.size()) : 0;
  for (Queue* queue : route.queues) queue->add(stored, body_id);
  for (Queue* backlog : route.backlogs) backlog->add(stored);
}

void Router::put(const std::vector<Queue*>& queues, Message message) {
  message.sent_at = context_.loop.wall_time();
  message.failed_deliveries = 0;
  message.duplicate_id.clear();
  store(std::move(message), {.queues = queues});
}

}  // namespace baton::queues
