#include <proton/delivery.h>
#include <proton/link.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "broker/amqp/consumer_link.h"

// What becomes of the deliveries that a consumer settles, or leaves behind.
namespace baton::amqp {

using queues::Outcome;

std::optional<Outcome> ConsumerLink::outcome_of(const Value& state) {
  switch (state.descriptor()) {
    case Descriptor::kAccepted:
      return Outcome::kAccepted;
    case Descriptor::kRejected:
      return Outcome::kRejected;
    case Descriptor::kReleased:
      return Outcome::kReleased;
    case Descriptor::kModified:
      return Items(state).next().is_true() ? Outcome::kFailed : Outcome::kReleased;
    default:
      return std::nullopt;
  }
}

queues::Receipt ConsumerLink::take_unsettled(pn_delivery_t* delivery) {
  --client().unsettled;
  return unsettled_.extract(delivery).mapped().receipt;
}

void ConsumerLink::on_delivery(pn_delivery_t* delivery, const Frame& frame) {
  if (frame.kind != Descriptor::kDisposition) return;
  const bool settled = frame.fields[disposition::kSettled].is_true();
  const Value& state = frame.fields[disposition::kState];
  const bool transactional = state.descriptor() == Descriptor::kTransactionalState;
  const auto [transaction_id, state_inside] = fields_of<2>(state);
  const Value& terminal = transactional ? state_inside : state;
  if (!unsettled_.contains(delivery)) {
    // It may accept first and settle later, but only in one transaction.
    const auto earlier = settling_later_.find(delivery);
    const bool repeated = earlier != settling_later_.end() && earlier->second == transaction_id.text();
    if (transactional && !browsing_ && !repeated)
      client().transactions.doom(transaction_id.text(), Transactions::kNotHeld);
    return;
  }
  if (!settled && !outcome_of(terminal)) return;

  const Outcome outcome = outcome_of(terminal).value_or(default_outcome_.value_or(Outcome::kFailed));
  const queues::Receipt receipt = take_unsettled(delivery);
  if (!browsing_ && terminal.descriptor() == Descriptor::kModified && fields_of<2>(terminal)[1].is_true())
    feed_->bar(receipt);
  if (sending_ && sending_->delivery == delivery) {
    sending_.reset();
    pn_delivery_abort(delivery);
    if (browsing_) return resume();
    if (transactional)
      client().transactions.doom(transaction_id.text(), "it settles a message that was sent only in part");
    client().queues.consuming().settle(receipt, transactional ? Outcome::kReleased : outcome);
    return resume();
  }
  if (browsing_) return settle(delivery, Descriptor::kUnknown);

  if (!transactional) {
    client().queues.consuming().settle(receipt, outcome);
    // A client that waits for us to settle may rely on the outcome being stored.
    if (!settled) return client().queues.when_committed(settle_later(delivery, state.descriptor(), {}));
  } else if (auto* transaction = client().transactions.find(transaction_id.text())) {
    client().transactions.add(*transaction, static_cast<Link*>(this), receipt, outcome);
    if (!settled)
      return transaction->when_discharged.push_back(
          settle_later(delivery, Descriptor::kUnknown, transaction_id.text()));
  } else {
    // Its transaction was rolled back under it, when the coordinator went away.
    client().queues.consuming().settle(receipt, Outcome::kFailed);
  }
  settle(delivery, Descriptor::kUnknown);
}

void ConsumerLink::settle(pn_delivery_t* delivery, Descriptor outcome) {
  if (outcome != Descriptor::kUnknown) pn_delivery_update(delivery, static_cast<std::uint64_t>(outcome));
  pn_delivery_settle(delivery);
  client().wire.flush_soon();
}

// Proton keeps the delivery until then, so it goes on counting towards the limit.
Task ConsumerLink::settle_later(pn_delivery_t* delivery, Descriptor outcome,
                                std::string_view transaction_id) {
  settling_later_.emplace(delivery, transaction_id);
  ++client().unsettled;
  return guard([this, delivery, outcome] {
    settling_later_.erase(delivery);
    --client().unsettled;
    settle(delivery, outcome);
  });
}

void ConsumerLink::on_stop(Ending ending) {
  // A client that leaves in good order has settled what its application saw, and only prefetched the rest.
  const bool lost = ending == Ending::kLost || ending == Ending::kLostInTransaction;
  client().wire.collect();
  std::vector<std::pair<pn_delivery_t*, Unsettled>> in_order(unsettled_.begin(), unsettled_.end());
  std::ranges::sort(in_order, {}, [](const auto& held) { return held.second.tag; });
  std::vector<queues::Receipt> perhaps_seen;
  for (const auto& [delivery, held] : in_order) {
    const bool unsent = pn_delivery_buffered(delivery) || (sending_ && sending_->delivery == delivery);
    if (unsent) pn_delivery_abort(delivery);
    if (browsing_) continue;
    if (lost && !unsent) {
      perhaps_seen.push_back(held.receipt);
    } else {
      client().queues.consuming().settle(held.receipt, Outcome::kReleased);
    }
  }
  // In a transaction, what the application was working on has been counted by the rollback.
  client().queues.consuming().settle_lost(perhaps_seen, ending == Ending::kLost);
  client().wire.collect();
  client().abandoned += static_cast<std::uint64_t>(pn_link_queued(link()));
  client().unsettled -= unsettled_.size();
  unsettled_.clear();
  sending_.reset();
  feed_.reset();
  if (ending != Ending::kClosed || durable_subscription_.empty()) return;
  try {
    client().queues.consuming().unsubscribe(durable_subscription_);
  } catch (const Refused& refused) {
    assign(pn_link_condition(link()), Condition(refused));
  }
}

}  // namespace baton::amqp
