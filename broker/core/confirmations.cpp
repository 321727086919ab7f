#include "broker/core/confirmations.h"

#include <utility>

namespace baton::core {

void Confirmations::count(Packet type, bool wants_reply, std::size_t bytes) {
  if (channel_.options.confirmation_window < 0) return;
  // The client does not keep the packets with which it restores a session after a failover.
  const bool unasked = !wants_reply && (type == Packet::kMetadata || type == Packet::kCreateQueue ||
                                        type == Packet::kCreateConsumer);
  if (unasked || type == Packet::kConfirmed || type == Packet::kXaLost) return;
  if (recreating_ && (type == Packet::kConsumerCredit || type == Packet::kForceDelivery)) return;
  if (std::exchange(recreating_, false) && type == Packet::kStart) return;
  ++counted_;
  unconfirmed_bytes_ += static_cast<std::int64_t>(bytes);
  if (unconfirmed_bytes_ >= channel_.options.confirmation_window) confirm();
}

void Confirmations::confirm() {
  if (std::exchange(unconfirmed_bytes_, 0) == 0) return;
  channel_.replies.answer(channel_.replies.reserve(), Packet::kConfirmed,
                          [&](Writer& fields) { fields.count(counted_ - 1); });
}

}  // namespace baton::core
