#include "broker/amqp/channel.h"

#include <limits>
#include <utility>

#include "base/log.h"
#include "broker/amqp/consumer_link.h"
#include "broker/amqp/coordinator_link.h"
#include "broker/amqp/producer_link.h"

namespace baton::amqp {
namespace {

// In both directions. Link credit is what holds a producer back.
constexpr std::uint32_t kOurWindow = 0x7fffffff;
// A link over the limit is refused, but lasts until the client detaches it.
constexpr std::uint64_t kMaxRefusedLinks = 256;
constexpr std::uint64_t kChannelBytes = 512;
constexpr int kSettlementsPerTurn = 2048;

std::unique_ptr<Link> link_for(Channel& channel, const Frame& frame) {
  if (frame.flag(attach::kReceives)) return std::make_unique<ConsumerLink>(channel, frame);
  if (frame.fields[attach::kTarget].descriptor() == Descriptor::kCoordinator)
    return std::make_unique<CoordinatorLink>(channel, frame);
  return std::make_unique<ProducerLink>(channel, frame);
}

}  // namespace

Channel::Channel(Peer& peer, const Frame& begin)
    : peer_(peer),
      number_(begin.channel),
      highest_handle_(begin.number(beginning::kHandleMax, std::numeric_limits<std::uint32_t>::max())),
      next_incoming_id_(begin.number(beginning::kNextOutgoingId)),
      window_(begin.number(beginning::kIncomingWindow)) {
  peer_.out.send(number_, Descriptor::kBegin, [this](ListWriter& fields) {
    fields.encoded(encode::ushort(number_)).number(next_outgoing_id_).number(kOurWindow).number(kOurWindow);
  });
  try {
    record_ = peer_.client.reserve_record(kChannelBytes);
  } catch (const Refused& refused) {
    // A session that we have ended takes memory too, until the client ends it.
    record_ = peer_.client.reserve_refusal(kChannelBytes);
    fail(Condition(refused));
  }
}

Channel::~Channel() { peer_.links -= links_.size(); }

Handled Channel::on_frame(const Frame& frame) {
  if (ended_) {
    doom_transaction_of(frame);
    return Handled::kNow;
  }
  if (frame.kind == Descriptor::kDisposition) return on_disposition(frame);
  if (frame.kind == Descriptor::kAttach) {
    on_attach(frame);
    return Handled::kNow;
  }
  const std::size_t handle_field = frame.kind == Descriptor::kFlow ? std::size_t{flow::kHandle} : 0;
  if (frame.fields.at(handle_field).null()) {
    on_flow(frame, nullptr);
    return Handled::kNow;
  }

  const auto link = links_.find(frame.number(handle_field));
  if (link == links_.end()) {
    doom_transaction_of(frame);
    fail(Condition(condition::kUnattachedHandle, "handle {} has no link", frame.number(handle_field)));
  } else if (frame.kind == Descriptor::kTransfer) {
    // The link may send a flow, which must count this frame.
    ++next_incoming_id_;
    const Handled handled = link->second->on_transfer(frame);
    if (handled == Handled::kLater) --next_incoming_id_;
    return handled;
  } else if (frame.kind == Descriptor::kFlow) {
    on_flow(frame, link->second.get());
  } else {
    on_detach(frame, *link->second);
  }
  return Handled::kNow;
}

// For a frame that we drop. The client can still commit, through a coordinator on another session.
void Channel::doom_transaction_of(const Frame& frame) {
  if (frame.kind != Descriptor::kTransfer && frame.kind != Descriptor::kDisposition) return;
  const DeliveryState state(frame.kind == Descriptor::kTransfer ? frame.fields[transfer::kState]
                                                                : frame.fields[disposition::kState]);
  if (state.transaction)
    peer_.client.transactions().doom(*state.transaction, "part of it came on a session that has ended");
}

void Channel::on_attach(const Frame& frame) {
  const std::uint32_t handle = frame.number(attach::kHandle);
  if (handle > highest_handle_)
    throw Condition(condition::kLimitExceeded, "handle {} is above the client's own handle-max", handle);
  if (frame.number(attach::kSenderSettleMode) > 2 || frame.number(attach::kReceiverSettleMode) > 1)
    throw Condition(condition::kInvalidField, "an attach has an unknown settle mode");
  if (peer_.links >= peer_.limits().max_links + kMaxRefusedLinks)
    throw Condition(condition::kLimitExceeded, "too many links: limits.max_links is {}",
                    peer_.limits().max_links);
  if (links_.contains(handle)) throw Condition(condition::kHandleInUse, "handle {} is in use", handle);

  std::unique_ptr<Link> made = link_for(*this, frame);
  if (!handles_.try_emplace(made->name(), handle).second)
    throw Condition(condition::kInvalidField, "the session already has a link named '{}'", made->name().text);
  Link& link = *(links_[handle] = std::move(made));
  ++peer_.links;

  const bool had_node = nodes_.contains(link.name());
  if (link.on_attach(frame)) return;
  if (!had_node) delete_node(link.name());
}

void Channel::on_flow(const Frame& frame, Link* link) {
  const auto under_way = static_cast<std::int32_t>(next_outgoing_id_ - frame.number(flow::kNextIncomingId));
  window_ = std::int64_t{frame.number(flow::kIncomingWindow)} - std::max(under_way, 0);

  if (link != nullptr) {
    if (!link->stopped()) link->on_flow(frame);
  } else if (frame.flag(flow::kEcho)) {
    peer_.out.send(number_, Descriptor::kFlow, [this](ListWriter& fields) { add_flow_fields(fields); });
  }
  if (has_window()) awaiting_window_.wake();
}

void Channel::add_flow_fields(ListWriter& fields) const {
  fields.number(next_incoming_id_).number(kOurWindow).number(next_outgoing_id_).number(kOurWindow);
}

void Channel::count_sent_transfer() {
  ++next_outgoing_id_;
  --window_;
}

void Channel::begin_delivery(ConsumerLink* link) {
  if (link != nullptr) unsettled_.emplace_hint(unsettled_.end(), next_delivery_, link);
  ++next_delivery_;
}

void Channel::check_incoming_id(std::uint32_t id) {
  if (last_incoming_delivery_ && static_cast<std::int32_t>(id - *last_incoming_delivery_) <= 0)
    throw Condition(condition::kInvalidField, "delivery {} came after delivery {}", id,
                    *last_incoming_delivery_);
  last_incoming_delivery_ = id;
}

Handled Channel::on_disposition(const Frame& frame) {
  // A sender only settles what we have already answered, and we keep nothing of that.
  if (!frame.flag(disposition::kReceives)) return Handled::kNow;

  const std::uint32_t first_id = frame.number(disposition::kFirst);
  const std::uint32_t span = frame.number(disposition::kLast, first_id) - first_id;
  if (static_cast<std::int32_t>(span) < 0)
    throw Condition(condition::kInvalidField, "a disposition's last delivery comes before its first");
  const DeliveryNumber first =
      next_delivery_ + static_cast<std::int32_t>(first_id - static_cast<std::uint32_t>(next_delivery_));
  const DeliveryNumber end = first + span + 1;
  const DeliveryState state(frame.fields[disposition::kState]);
  const bool settled = frame.flag(disposition::kSettled);

  bool all_held = true;
  int left_in_turn = kSettlementsPerTurn;
  DeliveryNumber next = first + std::exchange(disposed_so_far_, 0);
  // A link can forget any of its deliveries meanwhile, so each is looked up afresh.
  for (auto held = unsettled_.lower_bound(next);
       held != unsettled_.end() && held->first < end && left_in_turn > 0;
       held = unsettled_.lower_bound(next), --left_in_turn) {
    const auto [delivery, link] = *held;
    all_held &= delivery == next;
    next = delivery + 1;
    all_held &= link->on_disposition(delivery, state, settled);
  }
  const bool more = left_in_turn == 0 && next < end;

  // A commit must not tell the client that a message is consumed which went back to its queue with its link.
  if (state.transaction && (!all_held || (!more && next != end)))
    peer_.client.transactions().doom(*state.transaction, session::Transactions::kNotHeld);
  if (!more) return Handled::kNow;
  disposed_so_far_ = next - first;
  peer_.wire.wait_for_turn();
  return Handled::kLater;
}

void Channel::on_detach(const Frame& frame, Link& link) {
  const bool closed = frame.flag(detach::kClosed);
  const bool closed_by_us = link.stopped();
  link.on_detach(closed, !frame.fields[detach::kError].null());
  if (const auto node = nodes_.find(link.name());
      node != nodes_.end() && (closed || closed_by_us || node->second.expires_with_link)) {
    delete_node(link.name());
  }
  // It does not wait for a required backup, since the connection's other links would wait with it.
  peer_.client.when_committed(
      peer_.wire.answer_last([this, &link, handle = frame.number(detach::kHandle), closed] {
        link.send_detach(closed);
        handles_.erase(link.name());
        links_.erase(handle);
        --peer_.links;
      }));
}

const std::string& Channel::dynamic_node(const Link::Name& link, const Terminus& asked) {
  if (const auto node = nodes_.find(link); node != nodes_.end()) return node->second.address;
  asked.check_lifetime_policy();
  Node node{.expires_with_link = asked.expires_with_link(),
            .record = peer_.client.reserve_record(kKiB + link.text.size())};
  node.address = peer_.client.create_temporary(asked.kind(), asked.is_jms_temporary());
  return nodes_.emplace(link, std::move(node)).first->second.address;
}

void Channel::delete_node(const Link::Name& link) {
  if (auto node = nodes_.extract(link)) peer_.client.delete_temporary(node.mapped().address);
}

void Channel::stop_links(session::Ending ending) {
  for (const auto& [handle, link] : links_) link->stop(ending);
  for (const auto& [link, node] : std::exchange(nodes_, {})) peer_.client.delete_temporary(node.address);
}

void Channel::fail(const Condition& error) {
  peer_.client.clients().warn(
      fmt::format("Ending a session of AMQP client {}: {}", peer_.client.origin(), error.description()));
  stop_links(session::Ending::kLost);
  send_end(&error);
  // Nothing may follow the end, so the answers that the links still owe are dropped with them.
  peer_.links -= links_.size();
  unsettled_.clear();
  links_.clear();
  handles_.clear();
}

void Channel::send_end(const Condition* error) {
  if (std::exchange(ended_, true)) return;
  peer_.out.send(number_, Descriptor::kEnd,
                 [error](ListWriter& fields) { fields.encoded(error != nullptr ? error->encoded() : ""); });
}

}  // namespace baton::amqp
