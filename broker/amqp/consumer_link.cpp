#include "broker/amqp/consumer_link.h"

#include <proton/delivery.h>
#include <proton/link.h>

#include <utility>

#include "broker/amqp/terminus.h"
#include "broker/message/address.h"

namespace baton::amqp {
namespace {

using queues::Outcome;

// Proton keeps a delivery's buffer at its largest size, even after it is settled.
constexpr std::size_t kPieceBytes = 16 * kKiB;

}  // namespace

void ConsumerLink::attach(const Frame& frame) {
  const Terminus source(frame.fields[attach::kSource]);
  const bool stored = source.address().empty() && !source.dynamic();
  queues::ConsumeRequest request =
      stored ? request_for_stored_subscription(frame) : request_for_source(frame);
  request.client = client().description();
  if (const auto old =
          request.subscription ? client().queues.find(request.subscription->name) : std::nullopt) {
    // Taking the name for another topic would delete what it holds.
    stored ? require_right(config::Right::kReceive, old->address)
           : client().check_right(config::Right::kReceive, old->address);
  }
  feed_ = client().queues.consuming().consume(request, *this);
  if (request.subscription && request.subscription->durable)
    durable_subscription_ = request.subscription->name;
  browsing_ = request.browse;
  presettles_ = pn_link_remote_snd_settle_mode(link()) == PN_SND_SETTLED;
  default_outcome_ = outcome_of(source.default_outcome());
}

queues::ConsumeRequest ConsumerLink::request_for_source(const Frame& frame) {
  const Terminus source(frame.fields[attach::kSource]);
  const SourceFilters filters(source.filters());
  pn_terminus_t* answer = pn_link_source(link());
  source.echo(answer, pn_link_remote_source(link()));

  queues::ConsumeRequest request{.selector = filters.selector};
  request.address =
      source.dynamic() ? create_temporary(source, answer)
                       : client().queues.consuming().source_for(std::string(source.address()), source.kind());
  require_right(config::Right::kReceive, request.address);
  request.kind = source.kind();
  const bool subscribes = split_name(request.address).queue.empty() &&
                          client().queues.kind_of(request.address, request.kind) == AddressKind::kTopic;
  request.browse = source.copies() && source.kind() != AddressKind::kTopic && !subscribes;
  if (subscribes) {
    const bool shared = source.has_capability("shared");
    const bool durable = source.durable() && !source.dynamic();
    if (shared || durable)
      request.subscription = subscription_of(frame.fields[attach::kName].text(), client().container_id,
                                             source.has_capability("global"), durable, shared);
    if (!filters.no_local_entry.empty()) request.ignored_sender = client().container_id;
  }
  if (const std::string applied = filters.applied(subscribes); !applied.empty())
    assign(pn_terminus_filter(answer), applied);
  return request;
}

queues::ConsumeRequest ConsumerLink::request_for_stored_subscription(const Frame& frame) {
  const bool global = has_symbol(frame.fields[attach::kDesiredCapabilities], "global");
  const auto wanted =
      subscription_of(frame.fields[attach::kName].text(), client().container_id, global, true, false);
  if (const auto stored = client().queues.find(wanted.name))
    describe_subscription(pn_link_source(link()), *stored);
  return {.subscription = wanted};
}

void ConsumerLink::start() {
  started_ = true;
  if (queue_deleted_) on_queue_deleted();
}

void ConsumerLink::on_queue_deleted() {
  queue_deleted_ = true;
  if (started_) fail(Condition(condition::kResourceDeleted, "the queue was deleted"));
}

void ConsumerLink::on_flow(const Frame& frame) {
  if (!lookup(frame.fields[flow::kProperties], "txn-id").null())
    return fail(Condition(condition::kNotImplemented,
                          "messages cannot be acquired in a transaction: acknowledge them in it"));
  if (frame.fields[flow::kDrain].is_true() || frame.fields[flow::kEcho].is_true()) owes_flow_ = true;
  // A delivery that has begun has used its credit, but Proton wants credit for each of its frames.
  if (sending_ ? pn_link_credit(link()) < 1 : pn_link_queued(link()) > 0 && pn_link_credit(link()) < 0)
    client().wire.engine().push_credit_up_to(frame, delivery_count_);
  resume();
}

void ConsumerLink::resume() {
  if (stopped()) return;
  if (sending_) send_pieces();
  if (!pn_link_get_drain(link())) {
    feed_->wake();
  } else if (client().unsettled >= client().limits.max_unsettled) {
    on_drained();
  } else {
    feed_->drain();
  }
  answer_flow();
}

// Proton answers a drain only if credit is left over, and never an echo. go-amqp and rhea wait for the flow.
void ConsumerLink::answer_flow() {
  const bool drain = pn_link_get_drain(link());
  if (!owes_flow_ || (drain && pn_link_credit(link()) > 0) || !all_sent()) return;
  owes_flow_ = false;
  send_flow(delivery_count_, pn_link_credit(link()), drain);
}

void ConsumerLink::on_drained() {
  if (!all_sent()) return;
  if (const int unused = pn_link_drained(link()); unused > 0) {
    delivery_count_ += static_cast<std::uint32_t>(unused);
    owes_flow_ = false;
    client().wire.flush_soon();
  }
}

// A flow must not overtake the deliveries that it counts. If some are left, it resumes later.
bool ConsumerLink::all_sent() {
  client().wire.collect();
  if (!sending_ && pn_link_queued(link()) == 0) return true;
  wait_for_output();
  return false;
}

bool ConsumerLink::can_send() { return session().has_window() && client().wire.has_room(); }

void ConsumerLink::wait_for_output() {
  if (std::exchange(awaiting_output_, true)) return;
  client().wire.after_flush(guard([this] {
    awaiting_output_ = false;
    resume();
  }));
}

bool ConsumerLink::ready() {
  if (sending_ || pn_link_credit(link()) <= 0) return false;
  const bool at_limit = client().unsettled >= client().limits.max_unsettled;
  if (can_send() && !at_limit) return true;
  if (at_limit && !std::exchange(client().warned_of_unsettled, true)) {
    client().warnings.warn(
        client().loop.now(),
        fmt::format("Holding back deliveries to AMQP client {}: one connection has {} unsettled "
                    "(limits.max_unsettled). Lower its consumers' prefetch",
                    client().lasting_description(), client().limits.max_unsettled));
  }
  wait_for_output();
  return false;
}

void ConsumerLink::deliver(queues::Delivery delivery) {
  Outgoing payload = outgoing_payload(*delivery.message, delivery.failed_deliveries);
  const std::uint64_t size = payload.head.size() + payload.rest.size();
  if (const std::uint64_t limit = pn_link_remote_max_message_size(link()); limit != 0 && size > limit) {
    if (!browsing_) client().queues.consuming().settle(delivery.receipt, Outcome::kReleased);
    return fail(Condition(condition::kMessageTooLarge, "the next message has {} bytes, and the link takes {}",
                          size, limit));
  }
  std::string tag;
  put_varint(tag, ++last_tag_);
  pn_delivery_t* sent = pn_delivery(link(), pn_dtag(tag.data(), tag.size()));
  unsettled_.emplace(sent, Unsettled{delivery.receipt, last_tag_});
  ++client().unsettled;
  ++delivery_count_;
  sending_ = {sent, std::move(delivery.message), std::move(payload)};
  send_piece();
  if (sending_) send_pieces();
  answer_flow();
}

void ConsumerLink::send_piece() {
  auto& [whole_head, rest] = sending_->payload;
  const std::string_view head = std::string_view(whole_head).substr(sending_->head_sent, kPieceBytes);
  const std::string_view piece = rest.substr(0, kPieceBytes - head.size());
  for (const std::string_view part : {head, piece})
    if (!part.empty()) pn_link_send(link(), part.data(), part.size());
  sending_->head_sent += head.size();
  rest.remove_prefix(piece.size());
  client().wire.engine().flow_control().promise(session(), head.size() + piece.size());
  client().wire.flush_soon();
  if (sending_->head_sent < whole_head.size() || !rest.empty()) return;

  pn_delivery_t* delivery = std::exchange(sending_, std::nullopt)->delivery;
  pn_link_advance(link());
  if (!presettles_) return;
  const queues::Receipt receipt = take_unsettled(delivery);
  if (!browsing_) client().queues.consuming().settle(receipt, Outcome::kAccepted);
  pn_delivery_settle(delivery);
}

void ConsumerLink::send_pieces() {
  while (sending_) {
    client().wire.collect();
    if (pn_delivery_pending(sending_->delivery) > 0 || !can_send()) return wait_for_output();
    send_piece();
  }
}

}  // namespace baton::amqp
