#include "broker/gateway/queues_inbox.h"

#include <memory>
#include <utility>

#include "broker/amqp/payload.h"
#include "broker/gateway/trail.h"

namespace baton::gateway {
namespace {

constexpr Duration kInboxPoll = 100ms;

// An AMQP message whose body is one data section.
std::string as_data_section(std::string_view bytes) {
  std::string payload("\x00\x53\x75\xb0", 4);
  put_fixed(payload, static_cast<std::uint32_t>(bytes.size()));
  return payload.append(bytes);
}

}  // namespace

QueuesInbox::QueuesInbox(Scheduler& loop, queues::Queues& queues, const BacklogSenders& senders,
                         JournalId journal_id)
    : loop_(loop), queues_(queues), senders_(senders), journal_id_(journal_id) {}

std::string QueuesInbox::take(const Batch& batch, std::function<void(const Parked&)> committed, Task retry) {
  Sorted sorted = sort(batch);
  if (!sorted.waits_for.empty()) {
    wait(std::move(retry));
    return sorted.waits_for;
  }

  const auto parked = std::make_shared<Parked>();
  const auto park = [&](queues::Message message, std::string cause) {
    parked->add({1, std::move(cause)});
    queues_.park(std::string(kParkingQueue), std::move(message));
  };
  for (auto& [message, cause] : sorted.unfit) park(std::move(message), std::move(cause));
  queues_.publish_batch(
      std::move(sorted.messages), batch.marks,
      [&](queues::Message message, const queues::Refused& refused) {
        park(std::move(message), refused.what());
      },
      [parked, committed = std::move(committed)] { committed(*parked); });
  if (parked->count > 0) {
    warnings_.warn(loop_.now(), fmt::format("parked messages from journal {} in the queue {}: {}",
                                            batch.from.text(), kParkingQueue, parked->last_cause));
  }
  return {};
}

QueuesInbox::Sorted QueuesInbox::sort(const Batch& batch) {
  if (queues_.congested()) return {.waits_for = "its journal to catch up"};
  if (queues_.statistics().disk_full) return {.waits_for = "free space on its disk"};
  std::vector<const BacklogSender*> overfull;
  for (const auto& [name, sender] : senders_) {
    if (sender.too_full_to_relay()) overfull.push_back(&sender);
  }
  std::erase_if(full_addresses_, [now = loop_.now()](const auto& entry) {
    return now - entry.second.last_seen > kFullQueuePatience;
  });

  Sorted sorted;
  sorted.messages.reserve(batch.messages.size());
  const Task on_prepared = lifetime_.guard([this] { wake(); });
  for (const std::string_view bytes : batch.messages) {
    auto message = unpack(bytes, batch.from, sorted);
    if (!message) continue;
    if (const auto full = full_for(*message)) {
      if (*full < kFullQueuePatience) return {.waits_for = "room in " + message->address};
      std::string cause = message->address + " is full";
      sorted.unfit.emplace_back(std::move(*message), std::move(cause));
      continue;
    }
    for (const BacklogSender* sender : overfull) {
      if (sender->copies(*message))
        return {.waits_for = "room in the backlog of its gateway " + sender->settings().name};
    }
    if (!queues_.prepare(*message, on_prepared)) return {.waits_for = "its journal to be read"};
    sorted.messages.push_back(std::move(*message));
  }
  return sorted;
}

std::optional<queues::Message> QueuesInbox::unpack(std::string_view bytes, JournalId from, Sorted& sorted) {
  auto message = queues::decode_message(bytes);
  if (message && trail_names(message->trail, journal_id_)) return std::nullopt;

  std::string cause = "a message is damaged, or was sent by a newer Baton";
  try {
    if (message)
      message->payload = amqp::parse_message(std::move(message->payload), loop_.wall_time()).payload;
  } catch (const queues::Refused& refused) {
    cause = refused.what();
    message.reset();
  }
  if (!message) {
    sorted.unfit.emplace_back(queues::Message{.payload = as_data_section(bytes)}, cause);
    return std::nullopt;
  }
  extend_trail(message->trail, from);
  return message;
}

std::optional<Duration> QueuesInbox::full_for(const queues::Message& message) {
  if (!queues_.queues_full(message.address, message.kind)) {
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
  queues_.when_room(lifetime_.guard([this] {
    awaits_room_ = false;
    wake();
  }));
}

void QueuesInbox::wake() {
  poll_.reset();
  for (const Task& retry : std::exchange(waiting_, {})) retry();
}

}  // namespace baton::gateway
