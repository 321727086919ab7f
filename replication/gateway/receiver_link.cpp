#include "replication/gateway/receiver_link.h"

#include <algorithm>
#include <utility>

#include "replication/gateway/frames.h"

namespace baton::gateway {
namespace {

Dispatcher::Report report_in(const wire::Heartbeat& heartbeat) {
  Dispatcher::Report report{read_position(heartbeat)};
  if (!heartbeat.has_stored()) return report;
  BranchEnds& stored = report.stored.emplace();
  for (const auto& end : heartbeat.stored().ends()) stored[end.first] = {end.second};
  return report;
}

}  // namespace

void ReceiverLink::connect(Address address, Duration delay, Dispatcher::Target target, Events events) {
  disconnect();
  address_ = std::move(address);
  target_ = std::move(target);
  events_ = std::move(events);
  pending_ = loop_.after(delay, [this] {
    pending_ = dialer_.dial(address_, net::Purpose::kGateway, target_.expected, target_.timeout,
                            [this](net::DialResult result) { on_dialled(std::move(result)); });
  });
}

void ReceiverLink::disconnect() {
  pending_.reset();
  link_.reset();
  open_ = false;
  in_flight_ = 0;
}

void ReceiverLink::send(const std::vector<OutgoingMessage>& batch) {
  if (!open_) return;
  wire::Frame frame;
  for (const OutgoingMessage& message : batch) {
    wire::Item& item = *frame.mutable_batch()->add_items();
    item.set_sequence(message.sequence);
    item.set_lane(message.lane);
    item.set_taken_at_millis(to_millis(message.taken_at));
    item.set_message(message.encode(link_->peer().highest_level));
  }
  ++in_flight_;
  link_->send(frame.SerializeAsString());
}

void ReceiverLink::on_dialled(net::DialResult result) {
  if (!result.link) return end(result.cause, result.met);
  link_ = std::move(result.link);
  const std::optional<Pin>& only = target_.only_copy;
  // A standalone journal has only one member. So a receiver with another member ID is a copy, even if its log
  // has the pinned position.
  if (only && link_->peer().group.empty() && link_->peer().member_id != only->member_id) return leave_copy();
  link_->receive({.on_frame = [this](std::string_view bytes) { on_frame(bytes); },
                  .on_closed = [this](const std::string& cause) { end(cause); }});
  wire::Frame frame;
  wire::Open& open = *frame.mutable_open();
  open.set_version(kProtocolVersion);
  open.set_sender_id(target_.branch.id.text());
  open.set_sender_name(target_.sender_name);
  write_branch(target_.branch, *open.mutable_branch());
  open.set_current_branch_id(target_.current_branch.text());
  if (only && only->position) write_position(*only->position, *open.mutable_position());
  link_->send(frame.SerializeAsString());
  beat();
}

void ReceiverLink::on_frame(std::string_view bytes) {
  const wire::Frame frame = parse_frame(bytes);
  if (frame.has_refusal()) return on_refused(frame.refusal());
  // Each handler is copied before the call, because it may call connect(), which replaces it.
  if (frame.has_heartbeat()) {
    const Dispatcher::Report report = report_in(frame.heartbeat());
    if (!std::exchange(open_, true))
      return std::function(events_.on_connected)(net::Identity(link_->peer()), report, {});
    if (report.position || report.stored) events_.on_report(report);
    return std::function(events_.on_heartbeat)(frame.heartbeat().waits_for());
  }
  if (!frame.has_acknowledgement() || in_flight_ == 0)
    return end("the receiver sent a frame that makes no sense");
  --in_flight_;
  const wire::Acknowledgement& acknowledgement = frame.acknowledgement();
  if (const auto position = read_position(acknowledgement)) events_.on_report({position});
  std::function(events_.on_acknowledged)(
      {.parked = {acknowledgement.parked(), acknowledgement.parked_cause()},
       .unrouted = {acknowledgement.unrouted(), acknowledgement.unrouted_address()}});
}

void ReceiverLink::on_refused(const wire::Refusal& refusal) {
  if (refusal.other_copy() && target_.only_copy && !open_) return leave_copy();
  std::string cause = "the receiver refused: " + refusal.cause();
  if (refusal.cause() == kSameJournal)
    cause +=
        ". If one is a copy, upgrade the receiver, or stop the copy and run `baton journal detach` on it";
  end(cause);
}

void ReceiverLink::leave_copy() {
  const net::Identity met = link_->peer();
  const Events events = std::exchange(events_, {});
  disconnect();
  events.on_met_copy(met, 0ms);
}

void ReceiverLink::beat() {
  if (loop_.now() - link_->last_heard() >= target_.timeout)
    return end("the receiver was silent for " + format_duration(target_.timeout));
  link_->send(heartbeat_frame());
  pending_ = loop_.after(std::min<Duration>(target_.timeout / 4, 1s), [this] { beat(); });
}

void ReceiverLink::end(const std::string& cause, const std::optional<net::Identity>& met) {
  const bool was_open = open_;
  const Events events = std::exchange(events_, {});
  disconnect();
  was_open ? events.on_lost(cause) : events.on_failed(cause, met);
}

}  // namespace baton::gateway
