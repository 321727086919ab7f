#include "broker/session/consumer.h"

#include <algorithm>
#include <utility>

#include "broker/message/address.h"
#include "broker/session/client.h"

namespace baton::session {
namespace {

using queues::Outcome;

constexpr std::uint64_t kConsumerBytes = 2 * kKiB;
// However short memory is, a client may have so many unsettled deliveries.
constexpr std::uint64_t kUnsettledInAnyCase = 64;

}  // namespace

Consumer::Consumer(Client& client, const SubscribeRequest& request, Sink& sink)
    : client_(client),
      sink_(sink),
      number_(++client.last_consumer_),
      streams_(request.streams),
      settles_after_(request.settles_after),
      record_(client.reserve_record(kConsumerBytes + request.address.size() + 2 * request.selector.size())),
      selector_(request.selector) {
  feed_ = client_.queues().consuming().consume(resolve(request), *this);
  place_ = client_.consumers_.insert(client_.consumers_.end(), this);
}

Consumer::~Consumer() {
  if (feed_) client_.consumers_.erase(place_);
  lifetime_.renew();
  awaiting_settlement_.reset();
  client_.count_unsettled(-static_cast<std::int64_t>(held_.size() + settling_));
}

// Works out which queue or subscription the client means, and checks its rights.
queues::ConsumeRequest Consumer::resolve(const SubscribeRequest& request) {
  queues::Queues& queues = client_.queues();
  queues::ConsumeRequest resolved{.kind = request.kind,
                                  .selector = request.selector,
                                  .client = client_.description(),
                                  .priority = request.priority,
                                  .id = id()};

  const bool stored = request.address.empty();
  if (!stored) {
    std::string name = request.address;
    if (std::optional<NameOptions> options = client_.take_options(name)) {
      resolved.options = std::move(options->queue);
      if (options->consumer_priority != 0) resolved.priority = options->consumer_priority;
    }
    address_ = resolved.address = queues.consuming().source_for(name, request.kind);
  }
  on_topic_ = stored || (split_name(address_).queue.empty() &&
                         queues.kind_of(address_, request.kind) == AddressKind::kTopic);
  browsing_ = resolved.browse = request.browse && !on_topic_;
  if (!stored) client_.check_may_consume(address_, browsing_);
  if (!stored) client_.check_may_create_by_use(address_, request.kind, false);
  if (!on_topic_) return resolved;
  if (!resolved.options.selector.empty())
    throw Refused(Refused::Why::kUnsupported, "filter-string is for a queue: give a subscriber a selector");

  if (request.no_local) resolved.ignored_sender = client_.id();
  if (!request.subscription) return resolved;

  const Subscription& subscription = *request.subscription;
  const std::string name = queue_name_of(subscription, client_.id());
  resolved.subscription = {name, subscription.durable, subscription.shared};
  if (subscription.durable) durable_queue_ = name;
  if (const auto existing = queues.find(name)) {
    // Taking the name for another topic would delete what the subscription holds, so that needs the right
    // too.
    client_.check_may_consume(existing->address);
    resolved.may_replace = client_.has_right(config::Right::kUnsubscribe, existing->address);
    if (stored) {
      address_ = existing->address;
      stored_selector_ = existing->selector;
    }
  } else if (subscription.durable && !stored) {
    client_.check_right(config::Right::kCreateByUse, address_);
  }
  return resolved;
}

std::string Consumer::id() const { return fmt::format("{}.{}", client_.connection_id(), number_); }

// The queue also knows what waits in an open transaction. It does not know the copies from a non-destructive
// queue.
queues::Holding Consumer::unsettled() const {
  queues::Holding holding = feed_->holding();
  if (!browsing_) holding.messages = std::max<std::uint64_t>(holding.messages, held_.size());
  return holding;
}

void Consumer::note_credit(queues::Prefetch credit) {
  prefetch_ = {std::max(prefetch_.messages, credit.messages), std::max(prefetch_.bytes, credit.bytes)};
}

void Consumer::wake() {
  draining_ = false;
  feed_->wake();
}

void Consumer::drain() {
  draining_ = true;
  may_hold_more() ? feed_->drain() : sink_.on_drained();
}

bool Consumer::may_hold_more() {
  const bool at_limit = client_.unsettled_ >= client_.limits().max_unsettled;
  if (!at_limit && (client_.unsettled_ < kUnsettledInAnyCase || !client_.pending_fill_their_share()))
    return true;
  if (held_.size() < settles_after_ && !client_.pending_fill_their_share(4)) return true;

  if (!std::exchange(client_.warned_of_unsettled_, true)) {
    const std::string cause =
        at_limit ? fmt::format("one connection has {} unsettled (limits.max_unsettled)", client_.unsettled_)
                 : "unsettled deliveries fill a sixteenth of limits.max_memory";
    client_.clients_.warn(
        fmt::format("Holding back deliveries to {} client {}: {}. Lower its consumers' prefetch",
                    client_.protocol_, client_.origin(), cause));
  }
  if (!awaiting_settlement_) {
    awaiting_settlement_ = client_.awaiting_settlement_.add([this] {
      awaiting_settlement_.reset();
      if (feed_) draining_ ? feed_->drain() : feed_->wake();
    });
  }
  return false;
}

bool Consumer::ready() {
  if (!sink_.ready()) return false;
  if (may_hold_more()) return true;
  if (draining_) sink_.on_drained();
  return false;
}

void Consumer::deliver(queues::Delivery delivery) {
  latest_tag_ = sink_.next_tag();
  latest_bytes_ = delivery.message->payload.size();
  held_.emplace_hint(held_.end(), latest_tag_, Held{delivery.receipt, acquiring_in()});
  client_.count_unsettled(1);
  sink_.deliver(latest_tag_, delivery);
}

std::unique_ptr<Download> Consumer::download(const Message& message, Download::Form form, Task on_ready) {
  latest_bytes_ +=
      2 * message.parts->bytes / message.parts->count;  // One part goes out, and one is read ahead.
  auto on_read = [this, tag = latest_tag_, on_ready = std::move(on_ready)](bool found) {
    found ? on_ready() : on_part_missing(tag);
  };
  return std::make_unique<Download>(
      client_.queues().consuming().read_parts(*message.parts, lifetime_.guard(std::move(on_read))), message,
      form);
}

void Consumer::on_part_missing(Tag tag) {
  if (!feed_) return;
  const Refused cause(Refused::Why::kNotFound, "the journal lacks a part of a streamed message of '{:.200}'",
                      feed_->queue_name());
  client_.clients_.warn(fmt::format("A delivery has failed: {}", cause.what()));
  if (holds(tag)) {
    settle(tag, {.outcome = Outcome::kFailed});
    sink_.on_given_back(tag);
  }
  fail(cause);
}

void Consumer::note_piece_sent(bool more) {
  latest_piece_at_ = more ? std::optional(client_.clients_.loop().now()) : std::nullopt;
}

std::uint64_t Consumer::unsent_since(Instant since) const {
  return latest_piece_at_ && *latest_piece_at_ <= since ? latest_bytes_ : 0;
}

void Consumer::acquire_in(std::optional<TransactionId> transaction) {
  if (transaction) {
    auto* open = client_.transactions_.find(*transaction);
    if (open == nullptr)
      throw Refused(Refused::Why::kNoTransaction, "the consumer's transaction is not open");
    if (!open->acquirers.contains(number_)) {
      if (!client_.transactions_.count_record(*open))
        throw Refused(Refused::Why::kLimit, "the consumer's transaction can only roll back: {}",
                      open->failure);
      open->acquirers.insert(number_);
      open->consumers.insert(number_);
      open->when_ended.emplace_back(lifetime_.guard(
          [this, id = *transaction](bool committed) { on_acquisition_ended(id, committed); }));
    }
  }
  acquiring_in_ = transaction;
}

std::optional<TransactionId> Consumer::acquiring_in() const {
  const bool acquires = acquiring_in_ && !browsing_ && client_.transactions_.is_open(*acquiring_in_);
  return acquires ? acquiring_in_ : std::nullopt;
}

// After a commit the client keeps what it acquired and has not settled, like any other delivery.
void Consumer::on_acquisition_ended(TransactionId transaction, bool committed) {
  if (committed) return;
  std::vector<Tag> acquired;
  for (const auto& [tag, held] : held_)
    if (held.acquired_in == transaction) acquired.push_back(tag);
  for (const Tag tag : acquired) {
    settle(tag, {.outcome = Outcome::kFailed});
    sink_.on_taken_back(tag);
  }
}

bool Consumer::is_acquired(Tag tag) const {
  const auto& transaction = held_.at(tag).acquired_in;
  return transaction && client_.transactions_.is_open(*transaction);
}

void Consumer::settle(Tag tag, const Settlement& settlement, Task stored) {
  const Held held = held_.extract(tag).mapped();
  has_settled_ = true;
  const bool partly_sent = !streams_ && tag == latest_tag_ && std::exchange(latest_piece_at_, std::nullopt);
  if (stored) stored = counted_until_called(std::move(stored));
  client_.count_unsettled(-1);
  if (browsing_) return stored ? stored() : void();

  queues::Consuming& consuming = client_.queues().consuming();
  Transactions& transactions = client_.transactions_;
  if (settlement.not_again_here) feed_->bar(held.receipt);
  const bool in_acquisition = held.acquired_in && transactions.is_open(*held.acquired_in);
  const std::optional<TransactionId> id = in_acquisition ? held.acquired_in : settlement.transaction;
  if (!id) {
    consuming.settle(held.receipt, settlement.outcome);
    if (stored) client_.when_committed(std::move(stored));
    return;
  }

  auto* transaction = transactions.find(*id);
  if (transaction == nullptr) {
    consuming.settle(held.receipt, Outcome::kFailed);
    if (stored) stored();
    throw Refused(Refused::Why::kNoTransaction, "the acknowledgement's transaction is not open");
  }
  if (settlement.transaction && settlement.transaction != id)
    transactions.doom(*settlement.transaction, "it settles a delivery that another transaction acquired");
  if (partly_sent) {
    transactions.doom(*transaction, "it settles a message that was sent only in part");
    consuming.settle(held.receipt, Outcome::kReleased);
    return stored ? stored() : void();
  }
  if (!transactions.add(*transaction, number_, held.receipt, settlement.outcome))
    return stored ? stored() : void();
  if (stored)
    transaction->when_ended.emplace_back([stored = std::move(stored)](bool /*committed*/) { stored(); });
}

Task Consumer::counted_until_called(Task stored) {
  ++settling_;
  client_.count_unsettled(1);
  return lifetime_.guard([this, stored = std::move(stored)] {
    --settling_;
    client_.count_unsettled(-1);
    stored();
  });
}

// `rolled_back` says that the client's open transactions settled some of this consumer's deliveries. Their
// rollback has then counted a failure for what the application was working on.
void Consumer::end(Ending ending, bool rolled_back) {
  if (!feed_) return;
  queues::Consuming& consuming = client_.queues().consuming();
  const std::map<Tag, Held> held = std::exchange(held_, {});
  if (!browsing_) {
    std::vector<queues::Receipt> perhaps_seen;
    for (const auto& [tag, delivery] : held) {
      const bool whole = streams_ || tag != latest_tag_ || !latest_piece_at_;
      if (ending == Ending::kLost && whole) {
        perhaps_seen.push_back(delivery.receipt);
      } else {
        consuming.settle(delivery.receipt, Outcome::kReleased);
      }
    }
    // A stuck application's client connects again, and prefetches messages that the application never sees.
    // Blaming those would dead-letter the whole queue, one eviction at a time.
    const bool never_worked = client_.evicted_ && !has_settled_;
    consuming.settle_lost(perhaps_seen, !rolled_back && !never_worked);
  }
  for (const auto& [tag, delivery] : held) sink_.on_given_back(tag);
  latest_piece_at_.reset();
  feed_.reset();
  client_.consumers_.erase(place_);
  client_.count_unsettled(-static_cast<std::int64_t>(held.size()));
}

void Consumer::unsubscribe() {
  if (durable_queue_.empty()) return;
  client_.check_right(config::Right::kUnsubscribe, address_);
  client_.queues().consuming().unsubscribe(durable_queue_);
}

void Consumer::fail(const Refused& cause) {
  end(Ending::kOrderly);
  durable_queue_.clear();
  sink_.on_ended(cause);
}

void Consumer::on_queue_deleted() { fail(Refused(Refused::Why::kDeleted, "the queue was deleted")); }

// Ending only the consumer would not free what an open transaction holds, and a stock client makes its
// consumers anew only after it has lost its connection.
void Consumer::on_held_too_long(Duration limit) {
  client_.evict(fmt::format("a consumer has held a message of '{:.200}' for over {} (max_hold_time)",
                            feed_->queue_name(), format_duration(limit)));
}

void Consumer::review_right() {
  try {
    client_.check_right(browsing_ ? config::Right::kBrowse : config::Right::kReceive, address_);
  } catch (const Refused& refused) {
    fail(refused);
  }
}

}  // namespace baton::session
