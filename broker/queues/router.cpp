#include "broker/queues/router.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "broker/queues/address.h"

namespace baton::queues {
namespace {

constexpr Duration kDiskCheckInterval = 200ms;
// With less than this free, and less than half of the watermark, even credit already given is not honoured.
constexpr std::uint64_t kLastDiskReserve = 64 * kMiB;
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

Router::Router(Context& context, Catalog& catalog, Tables& tables)
    : context_(context), catalog_(catalog), tables_(tables) {
  watch_disk();
}

void Router::watch_disk() {
  const DiskSpace disk = tables_.disk_space();
  const std::uint64_t watermark = context_.settings.limits.min_free_disk;
  const bool full = disk.capacity_bytes != 0 && disk.free_bytes < watermark;
  disk_exhausted_ = full && disk.free_bytes < std::min(watermark / 2, kLastDiskReserve);
  if (std::exchange(context_.statistics.disk_full, full) != full) {
    if (full) {
      log::warning("Holding producers back: the journal's disk has {} free, and limits.min_free_disk is {}",
                   format_bytes(disk.free_bytes), format_bytes(watermark));
    } else {
      log::info("Producers may send again: the journal's disk has {} free", format_bytes(disk.free_bytes));
    }
  }
  // Also if nothing has changed: that sheds the tasks of producers that are gone.
  context_.room_waiters.wake();
  disk_timer_ = context_.loop.after(kDiskCheckInterval, [this] { watch_disk(); });
}

Statistics Router::statistics() const {
  Statistics statistics = context_.statistics;
  statistics.cached_bytes = context_.cache.used();
  return statistics;
}

std::uint64_t Router::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  if (context_.statistics.disk_full) return 0;
  route_.queues.clear();
  catalog_.queues_behind(address, kind, Bindings::Pick::kAll, route_.queues);
  catalog_.bindings().add_backlogs(split_name(address).address, route_.queues);
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  for (const Queue* queue : route_.queues) room = std::min(room, queue->room(message_size));
  return room;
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
  const Queue* queue = catalog_.resolve(address, asked);
  return queue->definition().kind == QueueKind::kQueue ? AddressKind::kQueue : AddressKind::kTopic;
}

void Router::plan(Message& message, const std::string& sender, Route& route) {
  const std::uint64_t limit = context_.settings.limits.max_message_size;
  if (message.payload.size() > limit)
    throw Refused(Refused::Why::kLimit, "the message has {} bytes, and limits.max_message_size is {}",
                  message.payload.size(), limit);
  if (disk_exhausted_) throw Refused(Refused::Why::kLimit, "the journal's disk is full");

  route.queues.clear();
  route.backlogs.clear();
  message.sent_at = context_.loop.wall_time();
  route.drops_reply = catalog_.is_gone(message.address);
  message.kind = open(message.address, message.kind);
  catalog_.queues_behind(message.address, message.kind, Bindings::Pick::kNext, route.queues);
  catalog_.bindings().add_backlogs(plain_address(message), route.backlogs);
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
}

bool Router::is_duplicate(const Message& message) const {
  return !message.duplicate_id.empty() &&
         context_.duplicates.contains(plain_address(message), message.duplicate_id);
}

void Router::publish(Message& message, const std::string& sender) {
  if (is_duplicate(message)) {
    ++context_.statistics.duplicates;
    return;
  }
  plan(message, sender, route_);
  // A lone send can be told that its requester has left. Refusing a transaction would only repeat the
  // request.
  if (route_.drops_reply && !catalog_.predates_serving(message.address))
    throw Refused(Refused::Why::kNotFound, "the temporary address '{}' does not exist any more",
                  message.address);
  check_entry_room(route_.bytes);
  store(std::move(message), route_);
}

void Router::publish_all(std::vector<Message>& messages, const std::string& sender) {
  std::vector<Route> routes(messages.size());
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    Message& message = messages[i];
    // Messages of one transaction may share an ID, which then stands for the whole transaction.
    if (is_duplicate(message)) {
      ++context_.statistics.duplicates;
      throw Refused(Refused::Why::kConflict, "a message to '{}' has a duplicate ID that was used before",
                    message.address);
    }
    plan(message, sender, routes[i]);
    bytes += routes[i].bytes;
    check_entry_room(bytes);
  }
  for (std::size_t i = 0; i < messages.size(); ++i) store(std::move(messages[i]), routes[i]);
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
