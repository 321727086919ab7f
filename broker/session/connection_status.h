#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "broker/queues/queue_status.h"

namespace baton::session {

struct ConsumerLinkStatus {
  std::string id;
  std::string queue;
  std::string address;
  std::string selector;
  bool browsing = false;
  queues::Prefetch prefetch;
  queues::Holding unsettled;
};

// One open connection, as an operator sees it.
struct ConnectionStatus {
  std::string id;
  std::string protocol;
  std::string remote;
  std::string user;
  std::string client_id;
  bool encrypted = false;
  WallTime connected_at{};
  std::uint64_t producers = 0;
  std::uint64_t consumers = 0;
  queues::Prefetch prefetch;  // These two are over all its consumers.
  queues::Holding unsettled;
};

struct ConnectionLinks {
  std::vector<std::string> producers;  // Their addresses. Empty for one whose messages each name their own.
  std::vector<ConsumerLinkStatus> consumers;
};

}  // namespace baton::session
