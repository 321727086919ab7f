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
  std::optional<message::Standing> standing;
  std::string name;  // With a standing.
  net::DialFailure failure = net::DialFailure::kUnreachable;
  std::string cause;  // Without one.
};

// Asks the member at `address` how it stands, within `timeout`. With a standing comes the open link, for a
// caller that wants to follow. `done` may drop the handle.
[[nodiscard]] Handle probe(Scheduler& loop, net::Dialer& dialer, const Address& address,
                           const net::Expectation& expected, Duration timeout,
                           std::function<void(ProbeAnswer, std::unique_ptr<net::Link>)> done);

}  // namespace baton
