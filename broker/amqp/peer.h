#pragma once

#include <cstdint>
#include <string_view>

#include "broker/amqp/condition.h"
#include "broker/amqp/frame_writer.h"
#include "broker/amqp/refusals.h"
#include "broker/session/client.h"
#include "broker/session/wire.h"

namespace baton::amqp {

enum class Handled {
  kNow,
  kLater,  // The input is held, and the same frame comes again afterwards.
};

// The client, as the sessions and links of its connection see it.
struct Peer {
  session::Client& client;
  session::Wire& wire;
  FrameWriter& out;
  Refusals& refusals;
  bool is_qpid_jms = false;
  std::uint64_t links = 0;  // Refused ones too, until the client detaches them.

  [[nodiscard]] const config::Limits& limits() const { return client.clients().limits(); }

  void log_refusal(std::string_view what, const Condition& error) const {
    client.clients().warn(
        fmt::format("Refused {} of AMQP client {}: {}", what, client.origin(), error.description()));
  }
};

}  // namespace baton::amqp
