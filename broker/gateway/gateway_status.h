#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "broker/message/address.h"
#include "replication/gateway/receiver.h"
#include "replication/gateway/sender.h"

namespace baton::gateway {

struct GatewayStatus {
  SenderRecord record;
  SenderStatus sender;
  std::uint64_t backlog = 0;  // Messages that the receiver has not acknowledged yet.
  std::uint64_t backlog_bytes = 0;
  bool full = false;  // Producers to its addresses are held back.
  Duration oldest_age{};
};

struct ReceiverStatus {
  bool listening = false;
  ReceiverCounters counters;
  std::vector<IncomingStatus> senders;
};

}  // namespace baton::gateway
