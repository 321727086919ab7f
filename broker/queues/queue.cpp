#include "broker/queues/queue.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/pattern.h"
#include "broker/message/address.h"

namespace baton::queues {

Queue::Queue(Context& context, Sweeps& sweeps, DeadLetters& dead_letters, Definition definition,
             const Tally& tally)
    : context_(context),
      sweeps_(sweeps),
      definition_(std::move(definition)),
      policy_(context.policies.for_queue(definition_)),
      has_references_(tally.has_references),
      cache_(context.cache,
             [this] {
               for (auto& [number, subqueue] : subqueues_) subqueue.evict();
             }),
      pages_(context, *this, cache_),
      failures_(context, dead_letters, *this),
      schedule_(context, dead_letters, *this, tally.schedule),
      expiry_(context, sweeps, *this, tally.first_expiry),
      distributor_(context, dead_letters, *this) {
  for (const SubqueueTally& subqueue : tally.subqueues) {
    // The default time to live may have changed since the tally was written.
    if (subqueue.count > 0 && policy_.time_to_live > 0ms)
      expiry_.expect(subqueue.oldest + policy_.time_to_live);
    subqueues_.try_emplace(subqueue.subqueue, cache_, context.memory, subqueue);
  }
}

void Queue::redefine(Definition definition) {
  definition_ = std::move(definition);
  context_.batcher.changes().put(state_key(StateRow::kDefinition, definition_.id),
                                 encode_definition(definition_, context_.batcher.feature_level()));
  refresh_policy();
  distributor_.wake();
}

void Queue::refresh_policy() {
  const config::QueuePolicy old = std::exchange(policy_, context_.policies.for_queue(definition_));
  ensure_trimming();
  if (trimming_) trimming_->configure();
  if (policy_ == old) return;
  if (policy_.time_to_live != old.time_to_live) expiry_.expect(context_.loop.wall_time());
  if (policy_.non_destructive != old.non_destructive) distributor_.rewind();
  if (policy_.max_hold_time != old.max_hold_time) distributor_.watch_holdings();
  context_.room_changed = true;
  distributor_.wake();
}

void Queue::ensure_trimming() {
  if (!trimming_ && (policy_.ring_size > 0 || !policy_.last_value_key.empty()))
    trimming_ = std::make_unique<Trimming>(context_, sweeps_, *this);
}

void Queue::resume_trimming(std::optional<std::string_view> last_values) {
  ensure_trimming();
  if (!trimming_ && last_values) trimming_ = std::make_unique<Trimming>(context_, sweeps_, *this);
  if (trimming_) trimming_->configure(last_values);
}

bool Queue::is_from_elsewhere(const Message& message) const {
  return message.address != definition_.address && !message.origin && !fifo_only() &&
         !message.address.empty() && split_name(message.address).address != definition_.address &&
         !is_pattern(definition_.address);
}

MessagePtr Queue::relocated(Message message) {
  message.relocated = true;
  return std::make_shared<const Message>(std::move(message));
}

std::uint64_t Queue::depth() const {
  std::uint64_t depth = schedule_.tally().count;
  for (const auto& [number, subqueue] : subqueues_) depth += subqueue.count();
  return depth;
}

std::uint64_t Queue::available() const {
  std::uint64_t available = 0;
  for (const auto& [number, subqueue] : subqueues_) available += subqueue.available();
  return available;
}

std::uint64_t Queue::bytes() const {
  std::uint64_t bytes = schedule_.tally().bytes;
  for (const auto& [number, subqueue] : subqueues_) bytes += subqueue.bytes();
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

std::uint64_t Queue::credit(std::uint64_t message_size) {
  if (trimming_ && trimming_->holds_producers()) return 0;
  const std::uint64_t free = room(message_size);
  constexpr std::uint64_t kAny = std::numeric_limits<std::uint64_t>::max();
  return free == kAny || policy_.when_full == "hold" ? free : kAny;
}

QueueFigures Queue::figures() const {
  QueueFigures figures{.id = definition_.id,
                       .name = definition_.name,
                       .address = definition_.address,
                       .kind = definition_.kind,
                       .full = room(1) == 0,
                       .when_full = policy_.when_full,
                       .depth = depth(),
                       .bytes = bytes(),
                       .scheduled = schedule_.tally().count,
                       .consumers = distributor_.consumer_count(),
                       .paused = definition_.paused,
                       .counters = counters_};
  const WallTime now = context_.loop.wall_time();
  for (const auto& [number, subqueue] : subqueues_) {
    figures.in_flight += subqueue.held().size();
    figures.oldest_age = std::max(figures.oldest_age, now - subqueue.oldest().value_or(now));
  }
  return figures;
}

QueueStatus Queue::status() const {
  const QueueFigures now = figures();
  return {.name = definition_.name,
          .kind = definition_.kind,
          .address = definition_.address,
          .selector = definition_.selector,
          .ignored_sender = definition_.ignored_sender,
          .temporary = definition_.temporary,
          .paused = definition_.paused,
          .full = now.full,
          .depth = now.depth,
          .bytes = now.bytes,
          .in_flight = now.in_flight,
          .scheduled = now.scheduled,
          .consumers = now.consumers,
          .oldest_age = now.oldest_age,
          .policy = policy_,
          .counters = counters_,
          .id = now.id};
}

void Queue::add(const StoredMessage& stored) {
  ++counters_.added;
  if (!fifo_only() && stored.message->scheduled()) {
    schedule_.add(stored, *stored.message->due_at);
  } else {
    append(stored, false);
  }
}

void Queue::append(StoredMessage stored, bool was_scheduled) {
  const Message& message = *stored.message;
  const auto number =
      static_cast<std::uint8_t>(fifo_only() ? 0 : 2 * message.priority + (was_scheduled ? 1 : 0));
  auto found = subqueues_.find(number);
  if (found == subqueues_.end()) {
    SubqueueTally empty{.subqueue = number, .spans = {{1, 1}}};
    found = subqueues_.try_emplace(number, cache_, context_.memory, std::move(empty)).first;
  }
  Subqueue& subqueue = found->second;
  write_row(message_key(definition_.id, {number, subqueue.next_sequence()}), stored);
  if (const auto time = expiry_of(message)) expiry_.expect(*time);
  subqueue.add(std::move(stored), context_.batcher.open());
  on_change();
}

void Queue::write_row(const std::string& key, const StoredMessage& stored) {
  Changes& changes = context_.batcher.changes();
  const bool backlog = definition_.kind == QueueKind::kBacklog;
  if (!stored.shared())
    return changes.insert(key, message_head(*stored.message, backlog), stored.message->payload);
  changes.insert(key, stored.own_head ? encode_sharing_message(*stored.message, backlog, stored.body)
                                      : encode_reference(stored.body));
  has_references_ = true;
}

void Queue::on_change() {
  Batcher& batcher = context_.batcher;
  if (std::exchange(changed_in_, batcher.open()) == batcher.open()) return;
  batcher.before_append(lifetime_.guard([this] { write_tally(); }));
  batcher.after_commit(lifetime_.guard([this] { on_commit(); }));
}

void Queue::write_tally() {
  if (erased_) return;
  if (depth() == 0) has_references_ = false;
  Tally tally{
      .schedule = schedule_.tally(), .first_expiry = expiry_.first(), .has_references = has_references_};
  for (auto& [number, subqueue] : subqueues_) tally.subqueues.push_back(subqueue.tally());
  context_.batcher.changes().put(state_key(StateRow::kTally, definition_.id), encode_tally(tally));
  if (policy_.max_messages != 0 || policy_.max_bytes != 0) context_.room_changed = true;
}

void Queue::on_commit() {
  const bool wanted = distributor_.has_readers() && !definition_.paused;
  for (auto& [number, subqueue] : subqueues_) subqueue.admit(context_.batcher.committed(), wanted);
  pages_.forget_removals();
  distributor_.wake();
  if (trimming_) trimming_->wake();
}

std::optional<WallTime> Queue::expiry_of(const Message& message) const {
  if (fifo_only()) return std::nullopt;
  if (message.expires_at || message.origin || policy_.time_to_live == 0ms) return message.expires_at;
  return std::max(message.sent_at, message.due_at.value_or(message.sent_at)) + policy_.time_to_live;
}

void Queue::take(Place place, const StoredMessage& stored, std::uint32_t failed_deliveries,
                 std::uint64_t reader_id, Instant now) {
  const Message& message = *stored.message;
  subqueues_.at(place.subqueue)
      .take(place.sequence, {stored.size(), stored.body.body_id, message.sent_at, expiry_of(message),
                             failed_deliveries, reader_id, now});
}

const Held* Queue::find_held(Place place) const {
  const auto subqueue = subqueues_.find(place.subqueue);
  return subqueue == subqueues_.end() ? nullptr : subqueue->second.held().find(place.sequence);
}

const Held* Queue::take_from_reader(Place place) {
  const auto subqueue = subqueues_.find(place.subqueue);
  Held* held = subqueue == subqueues_.end() ? nullptr : subqueue->second.find_held(place.sequence);
  if (held == nullptr) return nullptr;
  distributor_.on_settled(place, *held);
  held->reader_id = 0;
  return held;
}

void Queue::settle(Place place, Outcome outcome) {
  if (take_from_reader(place) == nullptr) return;
  if (outcome == Outcome::kAccepted) {
    ++counters_.acknowledged;
    remove(place);
  } else if (failures_.is_replaced(place)) {
    remove(place);
  } else if (outcome == Outcome::kReleased || fifo_only()) {
    put_back(place);
  } else if (outcome == Outcome::kFailed) {
    failures_.fail(place);
  } else {
    failures_.reject(place);
  }
}

Reference Queue::remove(Place place) {
  const Held& held = *find_held(place);
  const Reference body{held.body_id, held.size};
  context_.batcher.changes().remove(message_key(definition_.id, place));
  failures_.erase(place);
  if (trimming_) trimming_->on_removed(place);
  if (body.body_id != 0) context_.bodies.release(body.body_id);
  subqueues_.at(place.subqueue).remove(place.sequence, context_.batcher.open());
  on_change();
  return body;
}

DeadLetter Queue::remove_dead(Place place, const StoredMessage& stored, DeadCause cause) {
  Message message = *stored.message;
  take(place, stored, 0, 0);
  return {std::move(message), remove(place), cause};
}

void Queue::drop_replaced(Place place, Reference body) {
  ++counters_.dropped;
  if (find_held(place) != nullptr) return failures_.mark_replaced(place);
  subqueues_.at(place.subqueue).take_available(place.sequence, {body.size, body.body_id});
  remove(place);
}

void Queue::put_back(Place place) {
  if (const auto time = find_held(place)->expires_at) expiry_.expect(*time);
  subqueues_.at(place.subqueue).put_back(place.sequence);
  distributor_.on_put_back(place);
  if (trimming_) trimming_->wake();
}

void Queue::put_back_all() {
  for (const auto& [number, subqueue] : subqueues_)
    while (const auto first = subqueue.held().first_from(0)) put_back({number, *first});
}

std::uint64_t Queue::purge_available() {
  const std::uint64_t count = available();
  if (count == 0) return 0;
  Changes& changes = context_.batcher.changes();
  for (auto& [number, subqueue] : subqueues_)
    for (const Span& span : subqueue.purge())
      changes.remove_range(message_key(definition_.id, {number, span.from}),
                           message_key(definition_.id, {number, span.to}));
  failures_.erase_all_but_held();
  pages_.on_purge();
  if (trimming_) trimming_->on_purge();
  on_change();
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
  // Removed ranges slow down reads until they are compacted, and temporary queues come and go often.
  if (depth() > 0) changes.remove_range(message_key(id, {}), message_key(id + 1, {}));
  failures_.erase_all();
  changes.erase(state_key(StateRow::kDefinition, id));
  changes.erase(state_key(StateRow::kTally, id));
  erased_ = true;
  lifetime_.renew();
  pages_.stop();
}

}  // namespace baton::queues
