#include "broker/core/receiver.h"

#include <utility>

#include "base/ids.h"
#include "broker/core/from_amqp.h"
#include "broker/core/text.h"
#include "broker/core/values.h"

namespace baton::core {
namespace {

constexpr std::string_view kMarkerProperty = "_hornetq.forced.delivery.seq";
// A client returns credit from another thread, so its request for a marker can overtake that.
constexpr Duration kWaitForCredit = 250ms;
constexpr std::uint64_t kReceiverBytes = 512;
// In DUPS_OK mode a client acknowledges only after 1 MiB, which is fewer than so many messages.
constexpr std::uint64_t kLargestLazyBatch = 16'384;

}  // namespace

Receiver::Receiver(Channel& channel, std::int64_t id, std::string name, const queues::QueueStatus& queue,
                   std::string selector, bool browse, std::int32_t priority)
    : channel_(channel),
      id_(id),
      name_(std::move(name)),
      address_(queue.address),
      kind_(queue.kind == queues::QueueKind::kQueue ? AddressKind::kQueue : AddressKind::kTopic),
      record_(channel.peer.client.reserve_record(kReceiverBytes + name_.size() + address_.size())),
      next_tag_(random_number() >> 9),
      first_valid_(next_tag_),
      consumer_(channel.peer.client.subscribe(
          {.address = queue.address + "::" + queue.name,
           .kind = AddressKind::kQueue,
           .selector = std::move(selector),
           .browse = browse,
           .priority = priority,
           .streams = true,
           .settles_after = channel.options.commits_acknowledgements ? kLargestLazyBatch : 0},
          *this)) {}

void Receiver::add_credit(std::int32_t bytes) {
  if (bytes < -1) throw Malformed("it gives {} bytes of credit", bytes);
  if (bytes <= 0) unlimited_ = bytes == -1;
  credit_ = bytes <= 0 ? 0 : credit_ + bytes;
  if (credit_ > 0) consumer_->note_credit({.bytes = static_cast<std::uint64_t>(credit_)});
  resume();
}

void Receiver::force_delivery(std::int64_t sequence) {
  marker_ = sequence;
  resume();
}

void Receiver::resume() {
  send_pieces();
  if (ready()) marker_ ? consumer_->drain() : consumer_->wake();
  review_marker();
}

// If the answer is no for lack of room, resume() comes once that has changed.
bool Receiver::can_send() {
  if (!running() || !has_credit()) return false;
  if (channel_.peer.wire.room() > 0) return true;
  if (!waiting_for_room_) {
    waiting_for_room_ = channel_.peer.wire.when_room([this] {
      waiting_for_room_.reset();
      resume();
    });
  }
  return false;
}

void Receiver::deliver(session::Tag tag, const queues::Delivery& delivery) {
  Sending& sending = sending_.emplace(Sending{tag, delivery.message, delivery.failed_deliveries});
  const Buffer& payload = delivery.message->payload;
  if (delivery.message->parts) {
    sending.body = streamed_core_body(payload);
    sending.download =
        consumer_->download(*delivery.message, session::Download::Form::kBytes, [this] { resume(); });
  } else if (payload.size() > kLargestQuickBody) {
    return convert_off_loop();
  } else {
    sending.body = core_body(payload, channel_.peer.client.memory());
  }
  send_pieces();
  review_marker();
}

void Receiver::convert_off_loop() {
  session::Client& client = channel_.peer.client;
  const Buffer payload = sending_.value().message->payload;
  if (!client.may_borrow(2 * payload.size(), while_sending_.guard([this] { convert_off_loop(); }))) return;
  const auto body = std::make_shared<CoreBody>();
  channel_.peer.shared.host.off_loop(
      // A copy of a budget counts in the same one, and may outlive this member's queues.
      [body, payload, memory = client.memory(),
       expected = std::make_shared<Reservation>(client.memory().reserve(2 * payload.size()))]() mutable {
        *body = core_body(payload, memory);
        expected->resize(0);
      },
      while_sending_.guard([this, body] {
        sending_.value().body = std::move(*body);
        consumer_->note_piece_sent(true);
        resume();
      }));
}

void Receiver::send_pieces() {
  while (sending_ && sending_->body && can_send() && sending_->ready()) {
    const bool last = sending_->message ? send_first_piece(*sending_, *sending_->body)
                                        : send_chunk(*sending_, *sending_->body);
    consumer_->note_piece_sent(!last);
    if (!last) continue;
    const session::Tag tag = sending_->tag;
    sending_.reset();
    if ((channel_.options.pre_acknowledges || consumer_->browsing()) && consumer_->holds(tag))
      consumer_->settle(tag, {});
  }
}

bool Receiver::send_chunk(Sending& sending, CoreBody& body) {
  const std::size_t most = channel_.options.large_size;
  const std::string_view chunk =
      sending.download ? sending.download->take(most) : body.bytes.view().substr(0, most);
  const bool last = sending.download ? sending.download->left() == 0 : body.bytes.size() <= most;
  charge(channel_.send(Packet::kDeliverChunk,
                       [&](Writer& fields) { fields.bytes(chunk).flag(!last).i64(id_); }));
  if (!sending.download) body.bytes = body.bytes.substr(chunk.size());
  return last;
}

bool Receiver::send_first_piece(Sending& sending, const CoreBody& body) {
  const bool last = !sending.download && body.bytes.size() <= channel_.options.large_size;
  const MessagePtr message = std::move(sending.message);
  const Outgoing outgoing{*message, body, static_cast<std::int64_t>(sending.tag), address_, !last, kind_};
  const std::int64_t count = std::int64_t{sending.failed_deliveries} + 1;
  const auto size = static_cast<std::int64_t>(outgoing.body_size());
  charge(channel_.send(last ? Packet::kDeliver : Packet::kDeliverLarge, [&](Writer& fields) {
    last ? fields.i32(size + kBodyOffset).raw(body.bytes) : fields.i64(id_).i32(count).i64(size);
    write_headers(fields, outgoing);
    if (last) fields.i64(id_).i32(count);
  }));
  return last;
}

void Receiver::stop_sending() {
  sending_.reset();
  while_sending_.renew();
  consumer_->note_piece_sent(false);
}

// While the consumer could take more, the marker waits for the queue's word that it has nothing.
void Receiver::review_marker() {
  if (!marker_) return;
  if (!running()) return send_marker();
  if (has_credit()) return marker_timer_.reset();
  if (!marker_timer_)
    marker_timer_ = channel_.peer.client.clients().loop().after(kWaitForCredit, [this] { send_marker(); });
}

void Receiver::send_marker() {
  marker_timer_.reset();
  const auto sequence = std::exchange(marker_, std::nullopt);
  if (!sequence) return;
  channel_.send(Packet::kDeliver, [&](Writer& fields) {
    const std::string address = to_utf16(name_);
    Headers{.address = address}.write(fields.i32(kBodyOffset));
    PropertyWriter(fields).add(kMarkerProperty, ValueTag::kLong).i64(*sequence);
    fields.i64(id_).i32(0);
  });
}

bool Receiver::acknowledge(std::int64_t message, bool and_earlier) {
  const auto tag = static_cast<session::Tag>(message);
  if (!consumer_->holds(tag)) return tag >= first_valid_ && tag < next_tag_;
  const session::Settlement accepted{.transaction = channel_.for_acknowledgements()};
  while (consumer_->holds(tag))
    consumer_->settle(and_earlier ? consumer_->first_held().value() : tag, accepted);
  return true;
}

// The queue expires it by the broker's clock. Until then another consumer may still get it.
void Receiver::drop_expired(std::int64_t message) {
  if (const auto tag = static_cast<session::Tag>(message); consumer_->holds(tag))
    consumer_->settle(tag, {.outcome = queues::Outcome::kReleased, .not_again_here = true});
}

void Receiver::give_back(bool first_failed) {
  if (consumer_->browsing()) return;
  stop_sending();
  first_valid_ = next_tag_;
  while (const auto tag = consumer_->first_held())
    consumer_->settle(
        *tag, {std::exchange(first_failed, false) ? queues::Outcome::kFailed : queues::Outcome::kReleased});
  resume();
}

void Receiver::on_ended(const Refused& cause) {
  ended_ = true;
  stop_sending();
  first_valid_ = next_tag_;
  send_marker();
  channel_.peer.client.clients().warn(fmt::format("Closing a consumer of Core client {} on '{}': {}",
                                                  channel_.peer.client.origin(), name_, cause.what()));
  channel_.send(Packet::kConsumerEnded, [&](Writer& fields) { fields.i64(id_); });
}

}  // namespace baton::core
