#include "broker/amqp/screen.h"

#include <utility>

#include "broker/amqp/condition.h"

namespace baton::amqp {
namespace {

// A link over the limit is refused, but lasts until the client detaches it.
constexpr std::uint64_t kMaxRefusedLinks = 256;
// Proton keeps handles in signed numbers, and gives the negative ones meanings of its own.
constexpr std::uint64_t kMaxHandle = 0x7fffffff;
constexpr std::size_t kMaxTagBytes = 32;

}  // namespace

void Screen::check(const Frame& frame) {
  if (std::exchange(opened_, true) == (frame.kind == Descriptor::kOpen))
    throw Condition(condition::kIllegalState, "the first frame must be an open, and no other may be");
  if (frame.kind == Descriptor::kOpen) return check_open(frame);
  if (frame.kind == Descriptor::kClose) return;
  if (frame.kind == Descriptor::kBegin) return check_begin(frame);

  const auto found = sessions_.find(frame.channel);
  if (found == sessions_.end())
    throw Condition(condition::kIllegalState, "channel {} has no session", frame.channel);
  SessionState& session = found->second;
  switch (frame.kind) {
    case Descriptor::kAttach:
      return check_attach(frame, session);
    case Descriptor::kTransfer:
      return check_transfer(frame, session);
    case Descriptor::kFlow:
      if (!frame.fields[flow::kHandle].null()) attached(session, frame.number(flow::kHandle));
      return;
    case Descriptor::kDetach:
      attached(session, frame.number(detach::kHandle));
      session.links.erase(frame.number(detach::kHandle));
      --links_;
      return;
    case Descriptor::kEnd:
      links_ -= session.links.size();
      sessions_.erase(found);
      return;
    default:
      return;
  }
}

void Screen::check_open(const Frame& frame) {
  const std::uint64_t size = frame.number(opening::kMaxFrameSize);
  if (size != 0 && size < config::Limits::kSmallestFrame)
    throw Condition(condition::kInvalidField, "max-frame-size is {}, and the least is {}", size,
                    config::Limits::kSmallestFrame);
}

void Screen::check_begin(const Frame& frame) {
  if (!frame.fields[beginning::kRemoteChannel].null())
    throw Condition(condition::kIllegalState, "a begin answers a session that the broker never began");
  if (frame.channel >= limits_.max_sessions)
    throw Condition(condition::kLimitExceeded, "channel {} is beyond limits.max_sessions, which is {}",
                    frame.channel, limits_.max_sessions);
  const std::uint64_t handle_max = frame.fields[beginning::kHandleMax].unsigned_number().value_or(kMaxHandle);
  if (!sessions_.try_emplace(frame.channel, SessionState{.handle_max = handle_max}).second)
    throw Condition(condition::kIllegalState, "channel {} already has a session", frame.channel);
}

void Screen::check_attach(const Frame& frame, SessionState& session) {
  const std::uint64_t handle = frame.number(attach::kHandle);
  if (handle > kMaxHandle)
    throw Condition(condition::kInvalidField, "handle {} is above {}", handle, kMaxHandle);
  if (frame.number(attach::kSenderSettleMode) > 2 || frame.number(attach::kReceiverSettleMode) > 1)
    throw Condition(condition::kInvalidField, "an attach has an unknown settle mode");
  if (++links_ > limits_.max_links + kMaxRefusedLinks)
    throw Condition(condition::kLimitExceeded, "too many links: limits.max_links is {}", limits_.max_links);
  if (session.links.size() > session.handle_max)
    throw Condition(condition::kLimitExceeded,
                    "the session's handle-max of {} leaves no handle to answer an attach",
                    session.handle_max);
  if (!session.links.try_emplace(handle, LinkState{!frame.fields[attach::kReceives].is_true()}).second)
    throw Condition(condition::kHandleInUse, "handle {} is in use", handle);
}

void Screen::check_transfer(const Frame& frame, SessionState& session) {
  LinkState& link = attached(session, frame.number(transfer::kHandle));
  if (!link.client_sends)
    throw Condition(condition::kIllegalState, "a transfer came on a link that receives");
  if (frame.fields[transfer::kTag].data().size() > kMaxTagBytes)
    throw Condition(condition::kInvalidField, "a delivery tag has more than {} bytes", kMaxTagBytes);

  std::optional<std::uint64_t> id = frame.fields[transfer::kDeliveryId].unsigned_number();
  if (link.unfinished_delivery) {
    if (id && id != link.unfinished_delivery)
      throw Condition(condition::kInvalidField, "delivery {} began before delivery {} ended", *id,
                      *link.unfinished_delivery);
    id = link.unfinished_delivery;
  } else {
    if (!id) throw Condition(condition::kInvalidField, "the first transfer of a delivery has no delivery-id");
    if (*id != session.next_delivery_id.value_or(*id))
      throw Condition(condition::kInvalidField, "delivery {} came instead of delivery {}", *id,
                      *session.next_delivery_id);
    session.next_delivery_id = static_cast<std::uint32_t>(*id + 1);
  }
  const bool goes_on = frame.fields[transfer::kMore].is_true() && !frame.fields[transfer::kAborted].is_true();
  link.unfinished_delivery = goes_on ? id : std::nullopt;
}

Screen::LinkState& Screen::attached(SessionState& session, std::uint64_t handle) {
  const auto link = session.links.find(handle);
  if (link == session.links.end())
    throw Condition(condition::kUnattachedHandle, "handle {} has no link", handle);
  return link->second;
}

}  // namespace baton::amqp
