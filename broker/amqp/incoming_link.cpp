#include "broker/amqp/incoming_link.h"

#include <algorithm>
#include <utility>

#include "broker/amqp/channel.h"
#include "broker/amqp/delivery_state.h"

namespace baton::amqp {
namespace {

// Topped up at half, so a producer with a thousand messages in flight never waits for credit.
constexpr std::uint32_t kCreditWindow = 2048;
constexpr std::size_t kMaxTagBytes = 32;
constexpr std::uint32_t kSettleSecond = 1;

}  // namespace

IncomingLink::IncomingLink(Channel& channel, const Frame& attach)
    : Link(channel, attach),
      settles_second_(attach.number(attach::kReceiverSettleMode) == kSettleSecond),
      allows_rejection_(Terminus(Descriptor::kSource, attach.fields[attach::kSource]).allows_rejection()),
      delivery_count_(attach.number(attach::kInitialDeliveryCount)) {}

void IncomingLink::on_flow(const Frame& frame) {
  // A sender may give up credit by advancing its count. Putting the count back gains it none.
  const auto ahead =
      static_cast<std::int32_t>(frame.number(flow::kDeliveryCount, delivery_count_) - delivery_count_);
  if (ahead > 0) {
    delivery_count_ += static_cast<std::uint32_t>(ahead);
    credit_ -= std::min(credit_, static_cast<std::uint32_t>(ahead));
  }
  give_credit();
  if (frame.flag(flow::kEcho)) send_flow(delivery_count_, credit_);
}

std::uint32_t IncomingLink::possible_grant() {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(kCreditWindow, room()));
}

void IncomingLink::give_credit() {
  if (stopped() || arriving_ || awaiting_room_ || credit_ > last_grant_ / 2) return;
  const std::uint32_t grant = possible_grant();
  if (grant > credit_) {
    last_grant_ = credit_ = grant;
    send_flow(delivery_count_, credit_);
  } else if (credit_ == 0) {
    awaiting_room_ = true;
    when_room(guard([this] {
      awaiting_room_ = false;
      give_credit();
    }));
  }
}

Handled IncomingLink::on_transfer(const Frame& frame) {
  const bool aborted = frame.flag(transfer::kAborted);
  const Piece piece{.bytes = frame.payload,
                    .last = aborted || !frame.flag(transfer::kMore),
                    .transaction = DeliveryState(frame.fields[transfer::kState]).transaction};
  if (!stopped() && !aborted && !make_room(piece)) return Handled::kLater;

  arriving_ ? check_continuation(frame, piece) : begin_delivery(frame);
  arriving_->delivery.settled |= frame.flag(transfer::kSettled);
  if (piece.transaction) arriving_->transaction = piece.transaction;
  if (const auto mode = frame.fields[transfer::kReceiverSettleMode].unsigned_number()) {
    arriving_->delivery.settle_second = settles_second_ && mode == kSettleSecond;
    if (mode != 0 && !arriving_->delivery.settle_second && !arriving_->delivery.settled)
      fail(Condition(condition::kInvalidField,
                     "a transfer's rcv-settle-mode is not one that its link allows"));
  }

  const Arriving arriving = *arriving_;
  if (piece.last) arriving_.reset();
  const bool wanted = arriving.format == 0 && !arriving.ignored;
  if (!stopped() && wanted) aborted ? on_abort() : on_piece(piece, arriving.delivery);
  // The link may have been closed over this very piece.
  if ((stopped() || !wanted) && !aborted) {
    if (arriving.transaction)
      peer().client.transactions().doom(
          *arriving.transaction, stopped() ? "one of its messages was refused with its link"
                                           : "one of its messages was resumed, or has an unsupported format");
    if (piece.last && (stopped() || arriving.format != 0)) refuse_delivery(arriving);
  }
  if (!piece.last) return Handled::kNow;

  // The first credit was for messages of the largest size allowed, so there may be room for much more.
  if (!stopped() && !std::exchange(has_received_, true))
    last_grant_ = std::max(last_grant_, possible_grant());
  give_credit();
  return Handled::kNow;
}

void IncomingLink::begin_delivery(const Frame& frame) {
  const Value& tag = frame.fields[transfer::kTag];
  if (frame.fields[transfer::kDeliveryId].null())
    throw Condition(condition::kInvalidField, "the first transfer of a delivery has no delivery-id");
  // A settled delivery has no use for its tag, and Proton leaves an empty one out.
  if (tag.null() && !frame.flag(transfer::kSettled))
    throw Condition(condition::kInvalidField, "the first transfer of a delivery has no delivery-tag");
  if (tag.data().size() > kMaxTagBytes)
    throw Condition(condition::kInvalidField, "a delivery tag has more than {} bytes", kMaxTagBytes);
  channel().check_incoming_id(frame.number(transfer::kDeliveryId));

  tag_ = tag.data();
  // We keep no deliveries across attaches, and the standard says to ignore the resumption of an unknown one.
  arriving_ = {.delivery = {.id = frame.number(transfer::kDeliveryId), .settle_second = settles_second_},
               .format = frame.number(transfer::kFormat),
               .ignored = frame.flag(transfer::kResume)};
  if (credit_ == 0) return fail(Condition(condition::kNoCredit, "a message came without credit"));
  --credit_;
  ++delivery_count_;
}

void IncomingLink::check_continuation(const Frame& frame, const Piece& piece) const {
  const std::uint32_t id = arriving_->delivery.id;
  if (frame.number(transfer::kDeliveryId, id) != id)
    throw Condition(condition::kInvalidField, "delivery {} began before delivery {} ended",
                    frame.number(transfer::kDeliveryId), id);
  if (const Value& tag = frame.fields[transfer::kTag]; !tag.null() && tag.data() != tag_)
    throw Condition(condition::kInvalidField, "the delivery-tag of delivery {} changes midway", id);
  if (frame.number(transfer::kFormat, arriving_->format) != arriving_->format)
    throw Condition(condition::kInvalidField, "the message-format of delivery {} changes midway", id);
  if (piece.transaction && arriving_->transaction && piece.transaction != arriving_->transaction)
    throw Condition(condition::kInvalidField, "the transaction of delivery {} changes midway", id);
}

// Some clients wait for an outcome even after their link has been closed.
void IncomingLink::refuse_delivery(const Arriving& arriving) {
  if (!stopped()) {
    reject(arriving.delivery,
           Condition(condition::kNotImplemented, "message format {} is not supported", arriving.format));
  } else if (allows_rejection_) {
    reject(arriving.delivery,
           Condition(condition::kIllegalState, "the link is closed: {}", error() ? error()->what() : ""));
  }
}

void IncomingLink::answer(Incoming delivery, std::string_view state) {
  if (!delivery.settled)
    peer().out.dispose(channel().number(), true, delivery.id, !delivery.settle_second, state);
}

void IncomingLink::reject(Incoming delivery, const Condition& error,
                          std::optional<session::TransactionId> transaction) {
  // The failed commit tells a client that has settled its transaction's message.
  if (delivery.settled && transaction) return;
  if (delivery.settled || !allows_rejection_) return fail(error);
  const std::string rejection = encoded_rejection(error);
  answer(delivery, transaction ? in_transaction(*transaction, rejection) : rejection);
}

}  // namespace baton::amqp
