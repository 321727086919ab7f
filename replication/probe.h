#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/scheduler.h"
#include "net/link.h"
#include "replication/messages.h"

namespace baton {

struct ProbeAnswer {
  std::optional<message::PeerStatus> status;
  std::string name;  // With a status.
  net::DialFailure failure = net::DialFailure::kUnreachable;
  std::string cause;                                  // Without a status.
  FeatureLevel highest_level = kHighestFeatureLevel;  // That it reads. Known only with a status.
};

// Asks the member at `address` for its status, within `timeout`. With a status comes the open link, for a
// caller that wants to follow. `done` may drop the handle.
[[nodiscard]] Handle probe(Scheduler& loop, net::Dialer& dialer, const Address& address,
                           const net::Expectation& expected, Duration timeout,
                           std::function<void(ProbeAnswer, std::unique_ptr<net::Link>)> done);

// Sends a request to the member at `address`. If no reply comes within `timeout`, its error says that the
// outcome is unknown. `done` may drop the handle.
[[nodiscard]] Handle request(Scheduler& loop, net::Dialer& dialer, const Address& address,
                             const net::Expectation& expected, Duration timeout,
                             const message::SiteRequest& what, std::function<void(message::SiteReply)> done);

}  // namespace baton
