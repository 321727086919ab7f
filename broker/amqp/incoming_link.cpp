#include "broker/amqp/incoming_link.h"

#include <proton/condition.h>
#include <proton/delivery.h>
#include <proton/link.h>

#include <algorithm>
#include <utility>

namespace baton::amqp {
namespace {

// Topped up at half, so a producer with a thousand messages in flight never waits for credit.
constexpr std::uint64_t kCreditWindow = 2048;
// Several links may each be in the middle of a message.
constexpr std::uint64_t kUnfinishedMessages = 4;

}  // namespace

void IncomingLink::start() { give_credit(); }

void IncomingLink::on_flow(const Frame& frame) {
  credit_ = std::clamp<std::int64_t>(pn_link_credit(link()), 0, credit_);
  give_credit();
  if (!stopped() && frame.fields[flow::kEcho].is_true())
    send_flow(static_cast<std::uint32_t>(frame.number(flow::kDeliveryCount)), pn_link_remote_credit(link()),
              false);
}

void IncomingLink::give_credit() {
  if (stopped() || awaiting_room_ || credit_ > last_grant_ / 2 || unanswered_ > 2 * kCreditWindow) return;
  const auto grant = static_cast<std::int64_t>(std::min(kCreditWindow, room()));
  if (grant > credit_) {
    last_grant_ = grant;
    pn_link_flow(link(), static_cast<int>(grant - credit_));
    credit_ = grant;
    client().wire.flush_soon();
  } else if (credit_ == 0) {
    awaiting_room_ = true;
    client().queues.publishing().when_room(guard([this] {
      awaiting_room_ = false;
      give_credit();
    }));
  }
}

void IncomingLink::on_delivery(pn_delivery_t* delivery, const Frame& frame) {
  if (frame.kind != Descriptor::kTransfer) return;
  const std::uint64_t limit = client().limits.max_message_size;
  if (!stopped() && current_.delivery == nullptr && credit_ == 0)
    throw Condition(condition::kNoCredit, "a message came without credit");
  if (const Value& state = frame.fields[transfer::kState];
      state.descriptor() == Descriptor::kTransactionalState)
    current_.transaction_id = Items(state).next().text();
  if (stopped()) doom(current_, "one of its messages came on a closed link");
  if (current_.payload.size() + frame.payload.size() > limit)
    fail(Condition(condition::kMessageTooLarge, "a message has more than {} bytes (limits.max_message_size)",
                   limit));

  if (!stopped()) {
    if (std::exchange(current_.delivery, delivery) == nullptr)
      current_.format = frame.number(transfer::kFormat);
    current_.payload.append(frame.payload);
    client().unfinished_bytes += frame.payload.size();
    if (client().unfinished_bytes > kUnfinishedMessages * limit)
      throw Condition(condition::kLimitExceeded,
                      "unfinished messages may hold {} times limits.max_message_size", kUnfinishedMessages);
  }
  if (pn_delivery_partial(delivery)) {
    if (auto* transaction = current_transaction()) transaction->unfinished.insert(this);
    return;
  }

  pn_link_advance(link());
  if (credit_ > 0) --credit_;
  ++unanswered_;
  Received received = take_current();
  if (pn_delivery_aborted(delivery)) {
    answer(delivery, Descriptor::kReleased);
  } else if (stopped()) {
    const char* cause = pn_condition_get_description(pn_link_condition(link()));
    reject(delivery,
           Condition(condition::kIllegalState, "the link is closed: {}", cause != nullptr ? cause : ""));
  } else if (received.format != 0) {
    doom(received, "one of its messages has an unsupported format");
    reject(delivery,
           Condition(condition::kNotImplemented, "message format {} is not supported", received.format));
  } else {
    // Growing frame by frame has left up to as much again unused.
    if (received.payload.size() > frame.payload.size()) received.payload.shrink_to_fit();
    on_message(std::move(received));
    // The first credit was for messages of the largest size allowed, so there may be room for much more.
    if (!std::exchange(has_received_, true)) last_grant_ = kCreditWindow;
  }
  give_credit();
}

Transactions::Open* IncomingLink::current_transaction() {
  return current_.transaction_id ? client().transactions.find(*current_.transaction_id) : nullptr;
}

IncomingLink::Received IncomingLink::take_current() {
  if (auto* transaction = current_transaction()) transaction->unfinished.erase(this);
  client().unfinished_bytes -= current_.payload.size();
  return std::exchange(current_, {});
}

void IncomingLink::on_stop(Ending /*ending*/) {
  doom(take_current(), "one of its messages was too large, or was cut off with its link");
}

bool IncomingLink::doom(const Received& received, const std::string& cause) {
  return received.transaction_id && client().transactions.doom(*received.transaction_id, cause);
}

void IncomingLink::answer(pn_delivery_t* delivery, Descriptor state, std::string_view fields) {
  if (!fields.empty()) assign(pn_disposition_data(pn_delivery_local(delivery)), fields);
  pn_delivery_update(delivery, static_cast<std::uint64_t>(state));
  pn_delivery_settle(delivery);
  if (unanswered_-- > kCreditWindow) give_credit();
  client().wire.flush_soon();
}

void IncomingLink::reject(pn_delivery_t* delivery, const Condition& error) {
  const bool settled = pn_delivery_settled(delivery);
  assign(pn_disposition_condition(pn_delivery_local(delivery)), error);
  answer(delivery, Descriptor::kRejected);
  if (settled) fail(error);
}

}  // namespace baton::amqp
