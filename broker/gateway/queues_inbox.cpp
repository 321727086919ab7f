#include "broker/gateway/queues_inbox.h"

#include <memory>
#include <utility>

#include "broker/gateway/message_format.h"
#include "broker/message/payload.h"
#include "replication/gateway/trail.h"

namespace baton::gateway {
namespace {

constexpr Duration kInboxPoll = 100ms;
constexpr const char* kMayBeRepeat =
    "an older Baton stored it in one of several copies of a journal, so it may have come before. Upgrade "
    "every "
    "copy; `baton queue retry gateway.parked` delivers it";

// An AMQP message whose body is one data section.
std::string as_data_section(std::string_view bytes) {
  std::string payload("\x00\x53\x75\xb0", 4);
  put_fixed(payload, static_cast<std::uint32_t>(bytes.size()));
  return payload.append(bytes);
}

}  // namespace

QueuesInbox::QueuesInbox(Scheduler& loop, queues::Queues& queues, const BacklogSenders& senders,
                         const LocalSite& site)
    : loop_(loop),
      queues_(queues),
      senders_(senders),
      this_copy_{site.journal().journal_id, site.fingerprint},
      branches_(site.branches) {}

std::string QueuesInbox::take(const Batch& batch, std::function<void(const Undelivered&)> committed,
                              Task retry) {
  Sorted sorted = sort(batch);
  if (!sorted.waits_for.empty()) {
    wait(std::move(retry));
    return sorted.waits_for;
  }

  const auto undelivered = std::make_shared<Undelivered>();
  // The queues may call this after the inbox is destroyed, and the message must still be parked.
  const auto park = [undelivered, &queues = queues_](Message message, std::string cause) {
    undelivered->parked.add({1, std::move(cause)});
    queues.backlogs().park(std::string(kParkingQueue), std::move(message));
  };
  ++batches_being_stored_;
  auto on_stored = lifetime_.guard([this, undelivered, from = batch.from.journal_id] {
    --batches_being_stored_;
    if (undelivered->parked.count == 0) return;
    warnings_.warn(loop_.now(), fmt::format("parked messages from journal {} in the queue {}: {}",
                                            from.text(), kParkingQueue, undelivered->parked.last_cause));
  });
  for (auto& [message, cause] : sorted.to_park) park(std::move(message), std::move(cause));
  queues_.backlogs().publish_batch(
      std::move(sorted.messages), batch.marks,
      [park](Message message, const Refused& refused) { park(std::move(message), refused.what()); },
      [undelivered, on_stored, committed = std::move(committed)]() mutable {
        on_stored();
        committed(*undelivered);
      },
      [undelivered](const std::string& topic) { undelivered->unrouted.add({1, topic}); });
  return {};
}

QueuesInbox::Sorted QueuesInbox::sort(const Batch& batch) {
  if (queues_.publishing().congested()) return {.waits_for = "its journal to catch up"};
  if (queues_.administration().statistics().disk_full) return {.waits_for = "free space on its disk"};
  if (!memory_takes(batch)) return {.waits_for = "memory (limits.max_memory)"};
  std::vector<const BacklogSender*> overfull;
  for (const auto& [name, sender] : senders_) {
    if (sender.too_full_to_relay()) overfull.push_back(&sender);
  }
  std::erase_if(full_addresses_, [now = loop_.now()](const auto& entry) {
    return now - entry.second.last_seen > kFullQueuePatience;
  });

  Sorted sorted;
  sorted.messages.reserve(batch.items.size());
  const Task on_prepared = lifetime_.guard([this] { wake(); });
  for (const Item& item : batch.items) {
    auto message = unpack(item, batch, sorted);
    if (!message) continue;
    if (const auto full = full_for(*message)) {
      if (*full < kFullQueuePatience) return {.waits_for = "room in " + message->address};
      std::string cause = message->address + " is full";
      sorted.to_park.emplace_back(std::move(*message), std::move(cause));
      continue;
    }
    for (const BacklogSender* sender : overfull) {
      if (sender->copies(*message))
        return {.waits_for = "room in the backlog of its gateway " + sender->settings().name};
    }
    if (!queues_.publishing().prepare(*message, on_prepared)) return {.waits_for = "its journal to be read"};
    sorted.messages.push_back(std::move(*message));
  }
  std::uint64_t parked_bytes = 0;
  for (const auto& [message, cause] : sorted.to_park) parked_bytes += message.variable_bytes();
  if (!queues_.backlogs().disk_takes(sorted.messages, parked_bytes))
    return {.waits_for = "free space on its disk"};
  return sorted;
}

// A batch cannot be split. So while producers have room, it is taken whatever its size, or a large one could
// wait for ever. One batch at a time is taken even without room: this site's own gateways may hold the memory
// until the other site takes their batches, and that site may wait in the same way.
bool QueuesInbox::memory_takes(const Batch& batch) const {
  if (batches_being_stored_ == 0) return true;
  std::uint64_t bytes = 0;
  for (const Item& item : batch.items) bytes += item.message.size();
  const MemoryBudget& memory = queues_.memory();
  return memory.has_room(MemoryBudget::For::kProducers) ||
         memory.has_room(MemoryBudget::For::kSmallProducers, bytes);
}

std::optional<Message> QueuesInbox::unpack(const Item& item, const Batch& batch, Sorted& sorted) {
  auto message = decode_received(item.message, queues_.memory().reserve(item.message.size()));
  // The sender is added to the trail before the check, because a copy of this site may send messages that
  // were stored before the copy was made.
  if (message) extend_trail(message->trail, batch.from, batch.branch, item.sequence);
  const Visit visit = message ? visit_of(message->trail, this_copy_, &branches_.ends()) : Visit::kNever;
  if (visit == Visit::kBefore) return std::nullopt;

  std::string cause = "a message is damaged, or was sent by a newer Baton";
  try {
    if (message) message->payload = parse_message(std::move(message->payload), loop_.wall_time()).payload;
  } catch (const Refused& refused) {
    cause = refused.what();
    message.reset();
  }
  if (!message) {
    sorted.to_park.emplace_back(Message{.payload = as_data_section(item.message)}, cause);
    return std::nullopt;
  }
  if (item.may_be_repeat || visit == Visit::kUnsure) {
    create_address_of(*message);
    sorted.to_park.emplace_back(std::move(*message), kMayBeRepeat);
    return std::nullopt;
  }
  return message;
}

// `baton queue retry` skips a parked message whose address does not exist, so the address is created now.
void QueuesInbox::create_address_of(const Message& message) {
  try {
    if (!queues_.find(message.address)) queues_.publishing().open_address(message.address, message.kind);
  } catch (const Refused& refused) {
    warnings_.warn(loop_.now(), fmt::format("a parked message has no address here: {}", refused.what()));
  }
}

std::optional<Duration> QueuesInbox::full_for(const Message& message) {
  if (!queues_.backlogs().queues_full(message.address, message.kind)) {
    full_addresses_.erase(message.address);
    return std::nullopt;
  }
  const Instant now = loop_.now();
  Fullness& fullness = full_addresses_.try_emplace(message.address, Fullness{now}).first->second;
  fullness.last_seen = now;
  return elapsed(fullness.since, now);
}

void QueuesInbox::wait(Task retry) {
  waiting_.push_back(std::move(retry));
  if (!poll_) poll_ = loop_.after(kInboxPoll, [this] { wake(); });
  if (std::exchange(awaits_room_, true)) return;
  queues_.publishing().when_room(lifetime_.guard([this] {
    awaits_room_ = false;
    wake();
  }));
}

void QueuesInbox::wake() {
  poll_.reset();
  for (const Task& retry : std::exchange(waiting_, {})) retry();
}

}  // namespace baton::gateway
