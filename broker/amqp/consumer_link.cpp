#include "broker/amqp/consumer_link.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "broker/amqp/channel.h"

namespace baton::amqp {
namespace {

constexpr std::uint32_t kSendsSettled = 1;
// All of a transfer frame but its payload is smaller than this.
constexpr std::size_t kTransferOverhead = 128;
constexpr std::size_t kLargestPiece = 128 * kKiB;
// A message is not cut into smaller pieces than this, even if the output is nearly full.
constexpr std::size_t kSmallestPiece = 16 * kKiB;

std::uint32_t delivery_id_of(session::Tag delivery) { return static_cast<std::uint32_t>(delivery); }

}  // namespace

ConsumerLink::ConsumerLink(Channel& channel, const Frame& attach)
    : Link(channel, attach),
      presettles_(attach.number(attach::kSenderSettleMode) == kSendsSettled),
      max_message_size_(attach.fields[attach::kMaxMessageSize].unsigned_number().value_or(0)) {}

ConsumerLink::~ConsumerLink() {
  for (const auto& [delivery, settling] : settling_) channel().forget(delivery);
}

Link::Accepted ConsumerLink::accept(const Frame& attach) {
  const Terminus source(Descriptor::kSource, attach.fields[attach::kSource]);
  default_outcome_ = DeliveryState(source.default_outcome()).outcome.value_or(default_outcome_);
  if (source.address().empty() && !source.dynamic()) return take_up_subscription(attach);

  const SourceFilters filters(source.filters());
  const std::string made = source.dynamic() ? channel().dynamic_node(name(), source) : "";
  session::SubscribeRequest request{
      .address = source.dynamic() ? made : std::string(source.address()),
      .kind = source.kind(),
      .selector = filters.selector,
      // JMS asks for copies on every topic, and does not mean to browse.
      .browse = source.copies() && source.kind() != AddressKind::kTopic,
      .priority = static_cast<std::int32_t>(
          lookup(attach.fields[attach::kProperties], "priority").integer().value_or(0)),
      .no_local = !filters.no_local_entry.empty()};
  session::Subscription named = subscription(source.has_capability("global"));
  named.durable = source.durable() && !source.dynamic();
  named.shared = source.has_capability("shared");
  if (named.durable || named.shared) request.subscription = std::move(named);

  consumer_ = peer().client.subscribe(request, *this);
  return {source.echo(made, filters.applied(consumer_->on_topic()))};
}

// JMS unsubscribes by attaching without a source, and then closing the link.
Link::Accepted ConsumerLink::take_up_subscription(const Frame& attach) {
  session::Subscription named =
      subscription(has_symbol(attach.fields[attach::kDesiredCapabilities], "global"));
  named.durable = true;
  consumer_ = peer().client.subscribe({.subscription = std::move(named)}, *this);
  return {stored_source(consumer_->address(), consumer_->stored_selector())};
}

// Qpid JMS tells a shared subscription's links apart by what follows a bar in their names.
session::Subscription ConsumerLink::subscription(bool global) const {
  return {.name = name().text.substr(0, name().text.find('|')), .global = global};
}

void ConsumerLink::on_stop(session::Ending ending) {
  sending_.reset();
  waiting_to_send_.reset();
  if (consumer_) consumer_->end(ending);
}

Handled ConsumerLink::on_transfer(const Frame& /*frame*/) {
  throw Condition(condition::kIllegalState, "a transfer came on a link that receives");
}

void ConsumerLink::on_flow(const Frame& frame) {
  try {
    const Value transaction = lookup(frame.fields[flow::kProperties], "txn-id");
    consumer_->acquire_in(transaction.null() ? std::nullopt : std::optional(transaction_id_of(transaction)));
  } catch (const Refused& refused) {
    return fail(Condition(refused));
  }
  if (!frame.fields[flow::kLinkCredit].null()) {
    const auto under_way = static_cast<std::int32_t>(delivery_count_ - frame.number(flow::kDeliveryCount));
    credit_ = static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(std::int64_t{frame.number(flow::kLinkCredit)} - under_way, 0,
                                 std::numeric_limits<std::uint32_t>::max()));
    consumer_->note_credit({.messages = frame.number(flow::kLinkCredit)});
  }
  drain_ = frame.flag(flow::kDrain);
  if (drain_ || frame.flag(flow::kEcho)) owes_flow_ = true;
  resume();
}

void ConsumerLink::resume() {
  send_pieces();
  if (stopped()) return;
  if (credit_ > 0) drain_ ? consumer_->drain() : consumer_->wake();
  answer_flow();
}

// A drain is answered even if messages have used all its credit, because go-amqp and rhea wait for the flow.
void ConsumerLink::answer_flow() {
  // A flow must not overtake the end of a delivery that it counts.
  if (!owes_flow_ || stopped() || sending_ || (drain_ && credit_ > 0)) return;
  owes_flow_ = false;
  const auto transaction = consumer_->acquiring_in();
  send_flow(
      delivery_count_, credit_, drain_,
      transaction ? encode::map(encode::symbol("txn-id") + encoded_transaction_id(*transaction), 2) : "");
}

void ConsumerLink::on_drained() {
  if (!drain_ || sending_ || credit_ == 0) return;
  delivery_count_ += std::exchange(credit_, 0);
  owes_flow_ = true;
  answer_flow();
}

bool ConsumerLink::ready() { return !sending_ && credit_ > 0 && can_send(); }

// If the answer is no, resume() comes once that has changed.
bool ConsumerLink::can_send() {
  const bool has_window = channel().has_window();
  if (has_window && peer().wire.room() > 0) return true;
  if (waiting_to_send_) return false;
  Task task = [this] {
    waiting_to_send_.reset();
    resume();
  };
  waiting_to_send_ =
      has_window ? peer().wire.when_room(std::move(task)) : channel().when_window(std::move(task));
  return false;
}

session::Tag ConsumerLink::next_tag() { return channel().next_delivery(); }

void ConsumerLink::deliver(session::Tag tag, const queues::Delivery& delivery) {
  Outgoing payload = outgoing_payload(*delivery.message, delivery.failed_deliveries);
  std::unique_ptr<session::Download> download;
  if (delivery.message->parts)
    download =
        consumer_->download(*delivery.message, session::Download::Form::kSections, [this] { resume(); });
  if (const std::uint64_t size =
          payload.head.size() + payload.rest.size() + (download ? download->left() : 0);
      max_message_size_ != 0 && size > max_message_size_) {
    return fail(Condition(condition::kMessageTooLarge, "the next message has {} bytes, and the link takes {}",
                          size, max_message_size_));
  }
  --credit_;
  ++delivery_count_;
  channel().begin_delivery(presettles_ ? nullptr : this);
  sending_ = {.delivery = tag,
              .message = delivery.message,
              .payload = std::move(payload),
              .acquired_in = consumer_->acquiring_in(),
              .download = std::move(download)};
  send_piece();
  send_pieces();
  answer_flow();
}

void ConsumerLink::send_pieces() {
  while (sending_ && can_send() && sending_->ready()) send_piece();
}

void ConsumerLink::send_piece() {
  Sending& sending = *sending_;
  const std::size_t most = std::min(std::clamp(peer().wire.room(), kSmallestPiece, kLargestPiece),
                                    peer().out.frame_limit() - kTransferOverhead);
  std::string_view piece = std::string_view(sending.payload.head).substr(sending.head_sent, most);
  sending.head_sent += piece.size();
  const std::string_view of_rest = sending.payload.rest.substr(0, most - piece.size());
  sending.payload.rest.remove_prefix(of_rest.size());
  std::string joined;
  piece = piece.empty() ? of_rest : std::string_view(joined.append(piece).append(of_rest));
  if (piece.empty() && sending.download && sending.download->ready()) piece = sending.download->take(most);
  const bool more = !sending.payload_sent() || (sending.download && sending.download->left() > 0);

  const auto add_fields = [&](ListWriter& fields) {
    // The delivery-id is unique enough to serve as the tag too.
    std::string tag("\xa0\x04");
    put_fixed(tag, delivery_id_of(sending.delivery));
    fields.number(handle()).number(delivery_id_of(sending.delivery)).encoded(tag).number(0);
    fields.flag(presettles_).flag(more).null();
    fields.encoded(sending.acquired_in ? in_transaction(*sending.acquired_in, {}) : "");
    if (sending.aborted) fields.null().flag(true);
  };
  peer().out.send(channel().number(), Descriptor::kTransfer, add_fields, piece);
  channel().count_sent_transfer();
  if (!sending.aborted) consumer_->note_piece_sent(more);
  if (more) return;

  const Sending sent = *std::exchange(sending_, std::nullopt);
  if (presettles_ && !sent.aborted) consumer_->settle(sent.delivery, {});
}

// The frame that aborts a delivery needs room in the client's window like any other.
void ConsumerLink::abort_sending(session::Tag delivery) {
  if (!sending_ || sending_->delivery != delivery) return;
  sending_ = {.delivery = delivery, .aborted = true};
  resume();
}

bool ConsumerLink::on_disposition(session::Tag delivery, const DeliveryState& state, bool settled) {
  // A client may accept first and settle later, but only in one transaction.
  if (const auto earlier = settling_.find(delivery); earlier != settling_.end()) {
    earlier->second.settled_by_client |= settled;
    return earlier->second.transaction == state.transaction;
  }
  if (!settled && !state.outcome) return true;

  // A client that waits for us to settle may rely on its outcome being stored by then.
  Task stored = settled ? Task() : settle_later(delivery, state);
  if (settled) channel().forget(delivery);
  try {
    consumer_->settle(delivery,
                      {state.outcome.value_or(default_outcome_), state.transaction, state.undeliverable_here},
                      std::move(stored));
  } catch (const Refused& refused) {
    fail(Condition(refused));
  }
  abort_sending(delivery);
  return true;
}

Task ConsumerLink::settle_later(session::Tag delivery, const DeliveryState& state) {
  settling_.emplace(delivery, Settling{state.transaction});
  // An outcome that a rollback may undo is not repeated, since the client would take it as final.
  const bool is_final = !state.transaction && !consumer_->is_acquired(delivery);
  return [this, delivery, kind = is_final ? state.kind : Descriptor::kUnknown] {
    channel().forget(delivery);
    if (settling_.extract(delivery).mapped().settled_by_client) return;
    peer().out.dispose(channel().number(), false, delivery_id_of(delivery), true,
                       kind == Descriptor::kUnknown ? "" : encoded_outcome(kind));
  };
}

void ConsumerLink::on_given_back(session::Tag tag) { channel().forget(tag); }

void ConsumerLink::on_taken_back(session::Tag tag) {
  channel().forget(tag);
  if (sending_ && sending_->delivery == tag) return abort_sending(tag);
  peer().out.dispose(channel().number(), false, delivery_id_of(tag), true,
                     encoded_outcome(Descriptor::kReleased));
}

}  // namespace baton::amqp
