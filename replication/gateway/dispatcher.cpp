#include "replication/gateway/dispatcher.h"

#include <algorithm>
#include <utility>

#include "replication/gateway/frames.h"

namespace baton::gateway {

void LinkDispatcher::connect(Target target, Events events) {
  disconnect();
  target_ = std::move(target);
  events_ = std::move(events);
  pending_ = loop_.after(target_.delay, [this] {
    pending_ = dialer_.dial(target_.receiver, net::Purpose::kGateway, target_.expected, target_.timeout,
                            [this](net::DialResult result) { on_dialled(std::move(result)); });
  });
}

void LinkDispatcher::disconnect() {
  pending_.reset();
  link_.reset();
  open_ = false;
  in_flight_ = 0;
}

void LinkDispatcher::send(std::vector<Parcel> batch) {
  if (!open_) return;
  wire::Frame frame;
  for (const Parcel& parcel : batch) {
    wire::Item& item = *frame.mutable_batch()->add_items();
    item.set_sequence(parcel.sequence);
    item.set_lane(parcel.lane);
    item.set_taken_at_millis(to_millis(parcel.taken_at));
    item.set_message(parcel.encode());
  }
  ++in_flight_;
  link_->send(frame.SerializeAsString());
}

void LinkDispatcher::on_dialled(net::DialResult result) {
  if (!result.link) return end(result.cause, result.met);
  link_ = std::move(result.link);
  link_->receive({.on_frame = [this](std::string_view bytes) { on_frame(bytes); },
                  .on_closed = [this](const std::string& cause) { end(cause); }});
  wire::Frame frame;
  frame.mutable_open()->set_version(kProtocolVersion);
  frame.mutable_open()->set_sender_id(target_.sender_id.text());
  frame.mutable_open()->set_sender_name(target_.sender_name);
  link_->send(frame.SerializeAsString());
  beat();
}

void LinkDispatcher::on_frame(std::string_view bytes) {
  const wire::Frame frame = parse_frame(bytes);
  if (frame.has_refusal()) return end("the receiver refused: " + frame.refusal().cause());
  // Each handler is copied, since it may connect anew.
  if (frame.has_heartbeat()) {
    if (std::exchange(open_, true)) return std::function(events_.on_heartbeat)(frame.heartbeat().waits_for());
    return std::function(events_.on_connected)(net::Identity(link_->peer()));
  }
  if (!frame.has_acknowledgement() || in_flight_ == 0)
    return end("the receiver sent a frame that makes no sense");
  --in_flight_;
  std::function(events_.on_acknowledged)(
      {frame.acknowledgement().parked(), frame.acknowledgement().parked_cause()});
}

void LinkDispatcher::beat() {
  if (loop_.now() - link_->last_heard() >= target_.timeout)
    return end("the receiver was silent for " + format_duration(target_.timeout));
  link_->send(heartbeat_frame());
  pending_ = loop_.after(std::min<Duration>(target_.timeout / 4, 1s), [this] { beat(); });
}

void LinkDispatcher::end(const std::string& cause, const std::optional<net::Identity>& met) {
  const bool was_open = open_;
  const Events events = std::exchange(events_, {});
  disconnect();
  was_open ? events.on_lost(cause) : events.on_failed(cause, met);
}

}  // namespace baton::gateway
