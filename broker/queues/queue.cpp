#include "broker/queues/queue.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "broker/queues/unreadable.h"

namespace baton::queues {

config::QueuePolicy changed(config::QueuePolicy policy, const PolicyChange& change) {
  policy.max_messages = change.max_messages.value_or(policy.max_messages);
  policy.max_bytes = change.max_bytes.value_or(policy.max_bytes);
  policy.max_deliveries = change.max_deliveries.value_or(policy.max_deliveries);
  policy.redelivery_delay = change.redelivery_delay.value_or(policy.redelivery_delay);
  policy.time_to_live = change.time_to_live.value_or(policy.time_to_live);
  policy.dead_letter_queue = change.dead_letter_queue.value_or(policy.dead_letter_queue);
  policy.expiry_queue = change.expiry_queue.value_or(policy.expiry_queue);
  return policy;
}

Queue::Queue(Context& context, Sweeps& sweeps, Definition definition, const Tally& tally)
    : context_(context),
      definition_(std::move(definition)),
      policy_(changed(context.settings.queues.policy, definition_.policy)),
      has_references_(tally.has_references),
      cache_(context.cache,
             [this] {
               for (auto& [number, lane] : lanes_) lane.evict();
             }),
      schedule_(
          context, tally.schedule,
          {.on_change = [this] { touch(); },
           .on_unreadable =
               [this](const Row& row) {
                 forward(unreadable_message(definition_.name, row), DeadCause::kUnreadable);
               },
           .on_due = [this](Message due) { append(std::make_shared<Message>(std::move(due)), 0, true); }}),
      expiry_(context, sweeps, *this, tally.first_expiry),
      dispatcher_(context, *this) {
  for (const LaneTally& lane : tally.lanes) {
    // The default time to live may be another than when the tally was written.
    if (lane.count > 0 && policy_.time_to_live > 0ms) expiry_.expect(lane.oldest + policy_.time_to_live);
    lanes_.try_emplace(lane.lane, cache_, lane);
  }
}

void Queue::redefine(Definition definition) {
  const Duration old_time_to_live = policy_.time_to_live;
  definition_ = std::move(definition);
  policy_ = changed(context_.settings.queues.policy, definition_.policy);
  context_.batcher.changes().put(state_key(StateRow::kDefinition, definition_.id),
                                 encode_definition(definition_, context_.batcher.feature_level()));
  if (policy_.time_to_live != old_time_to_live) expiry_.expect(context_.loop.wall_time());
  context_.room_changed = true;
  dispatcher_.wake();
}

std::uint64_t Queue::depth() const {
  std::uint64_t depth = schedule_.tally().count;
  for (const auto& [number, lane] : lanes_) depth += lane.count();
  return depth;
}

std::uint64_t Queue::available() const {
  std::uint64_t available = 0;
  for (const auto& [number, lane] : lanes_) available += lane.available();
  return available;
}

std::uint64_t Queue::bytes() const {
  std::uint64_t bytes = schedule_.tally().bytes;
  for (const auto& [number, lane] : lanes_) bytes += lane.bytes();
  return bytes;
}

std::uint64_t Queue::room(std::uint64_t message_size) const {
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  if (policy_.max_messages != 0) room = policy_.max_messages - std::min(policy_.max_messages, depth());
  if (policy_.max_bytes != 0) {
    const std::uint64_t free = policy_.max_bytes - std::min(policy_.max_bytes, bytes());
    room = std::min(room, free == 0 ? 0 : 1 + (free - 1) / std::max<std::uint64_t>(message_size, 1));
  }
  return room;
}

QueueStatus Queue::status() const {
  QueueStatus status{.name = definition_.name,
                     .kind = definition_.kind,
                     .address = definition_.address,
                     .selector = definition_.selector,
                     .temporary = definition_.temporary,
                     .paused = definition_.paused,
                     .full = room(1) == 0,
                     .depth = depth(),
                     .bytes = bytes(),
                     .scheduled = schedule_.tally().count,
                     .consumers = dispatcher_.consumer_count(),
                     .policy = policy_,
                     .counters = counters_};
  const WallTime now = context_.loop.wall_time();
  for (const auto& [number, lane] : lanes_) {
    status.in_flight += lane.held().size();
    status.oldest_age = std::max(status.oldest_age, now - lane.oldest().value_or(now));
  }
  return status;
}

void Queue::add(const MessagePtr& message, std::uint64_t body_id) {
  ++counters_.added;
  if (!plain() && message->scheduled()) {
    schedule_.add(*message, *message->due_at);
  } else {
    append(message, body_id, false);
  }
}

void Queue::append(const MessagePtr& message, std::uint64_t body_id, bool was_scheduled) {
  const auto number =
      static_cast<std::uint8_t>(plain() ? 0 : 2 * message->priority + (was_scheduled ? 1 : 0));
  auto lane = lanes_.find(number);
  if (lane == lanes_.end())
    lane = lanes_.try_emplace(number, cache_, LaneTally{.lane = number, .spans = {{1, 1}}}).first;
  const Place place{number, lane->second.add({message, body_id}, context_.batcher.open())};

  Changes& changes = context_.batcher.changes();
  const std::string key = message_key(definition_.id, place);
  if (body_id == 0) {
    changes.insert(key, message_head(*message, definition_.kind == QueueKind::kBacklog), message->payload);
  } else {
    changes.insert(key, encode_reference({body_id, message->payload.size()}));
    has_references_ = true;
  }
  if (const auto time = expiry_of(*message)) expiry_.expect(*time);
  touch();
}

void Queue::touch() {
  Batcher& batcher = context_.batcher;
  if (std::exchange(touched_, batcher.open()) == batcher.open()) return;
  batcher.before_append(lifetime_.guard([this] { write_tally(); }));
  batcher.after_commit(lifetime_.guard([this] { on_commit(); }));
}

void Queue::write_tally() {
  if (erased_) return;
  if (depth() == 0) has_references_ = false;
  Tally tally{
      .schedule = schedule_.tally(), .first_expiry = expiry_.first(), .has_references = has_references_};
  for (auto& [number, lane] : lanes_) tally.lanes.push_back(lane.tally());
  context_.batcher.changes().put(state_key(StateRow::kTally, definition_.id), encode_tally(tally));
  if (policy_.max_messages != 0 || policy_.max_bytes != 0) context_.room_changed = true;
}

void Queue::on_commit() {
  const bool wanted = dispatcher_.has_readers() && !definition_.paused;
  for (auto& [number, lane] : lanes_) lane.admit(context_.batcher.committed(), wanted);
  forget_removals();
  dispatcher_.wake();
}

std::optional<WallTime> Queue::expiry_of(const Message& message) const {
  if (plain()) return std::nullopt;
  if (message.expires_at || message.origin || policy_.time_to_live == 0ms) return message.expires_at;
  return std::max(message.sent_at, message.due_at.value_or(message.sent_at)) + policy_.time_to_live;
}

void Queue::take(Place place, const Slot& slot, std::uint32_t failed_deliveries, std::uint64_t reader_id) {
  const Message& message = *slot.message;
  lanes_.at(place.lane)
      .take(place.sequence, {message.payload.size(), slot.body_id, message.sent_at, expiry_of(message),
                             failed_deliveries, reader_id});
}

const Held* Queue::find_held(Place place) const {
  const auto lane = lanes_.find(place.lane);
  if (lane == lanes_.end()) return nullptr;
  const auto held = lane->second.held().find(place.sequence);
  return held == lane->second.held().end() ? nullptr : &held->second;
}

void Queue::settle(Place place, Outcome outcome) {
  const Held* held = find_held(place);
  if (held == nullptr) return;
  dispatcher_.on_settled(place, held->reader_id);
  if (outcome == Outcome::kAccepted) {
    ++counters_.acknowledged;
    remove(place);
  } else if (outcome == Outcome::kReleased || plain()) {
    put_back(place);
  } else if (outcome == Outcome::kFailed) {
    fail(place, *held);
  } else {
    dead_letter(place, DeadCause::kRejected);
  }
}

void Queue::remove(Place place) {
  Changes& changes = context_.batcher.changes();
  changes.remove(message_key(definition_.id, place));
  if (failures_.erase(place) != 0) changes.erase(failures_key(definition_.id, place));
  if (const std::uint64_t body_id = find_held(place)->body_id; body_id != 0) context_.bodies.release(body_id);
  lanes_.at(place.lane).remove(place.sequence, context_.batcher.open());
  touch();
}

void Queue::put_back(Place place) {
  if (const auto time = find_held(place)->expires_at) expiry_.expect(*time);
  lanes_.at(place.lane).put_back(place.sequence);
  dispatcher_.on_put_back(place);
}

void Queue::put_back_all() {
  for (const auto& [number, lane] : lanes_)
    while (!lane.held().empty()) put_back({number, lane.held().begin()->first});
}

std::uint64_t Queue::purge_available() {
  const std::uint64_t count = available();
  if (count == 0) return 0;
  Changes& changes = context_.batcher.changes();
  for (auto& [number, lane] : lanes_)
    for (const Span& span : lane.purge())
      changes.remove_range(message_key(definition_.id, {number, span.from}),
                           message_key(definition_.id, {number, span.to}));
  std::erase_if(failures_, [&](const auto& failure) {
    if (find_held(failure.first) != nullptr) return false;
    changes.erase(failures_key(definition_.id, failure.first));
    return true;
  });
  loads_.clear();
  loads_lifetime_.renew();
  purged_ = context_.batcher.open();
  touch();
  return count;
}

std::uint64_t Queue::purge_scheduled() {
  const std::uint64_t count = schedule_.tally().count;
  schedule_.clear();
  return count;
}

void Queue::erase() {
  const std::uint64_t id = definition_.id;
  Changes& changes = context_.batcher.changes();
  schedule_.clear();
  // Ranges slow down reads until they are compacted, and temporary queues come and go often.
  if (depth() > 0) changes.remove_range(message_key(id, {}), message_key(id + 1, {}));
  if (!failures_.empty()) changes.erase_range(failures_key(id, {}), failures_key(id + 1, {}));
  changes.erase(state_key(StateRow::kDefinition, id));
  changes.erase(state_key(StateRow::kTally, id));
  erased_ = true;
  lifetime_.renew();
  loads_lifetime_.renew();
}

}  // namespace baton::queues
