#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/scheduler.h"
#include "net/resolver.h"
#include "net/stream.h"

namespace baton::net {

// Connects to one of the addresses of `host`, without a deadline.
[[nodiscard]] Handle connect_endpoint(EventLoop& loop, const Endpoint& endpoint, const std::string& host,
                                      std::shared_ptr<TlsContext> tls,
                                      std::function<void(ConnectResult)> done);

struct Search {
  // Starts on one address. On success it drops the search's handle, and otherwise calls `failed`.
  std::function<Handle(const Endpoint&, Task failed)> attempt;
  // `cause` is empty if every attempt has failed.
  std::function<void(const std::string& cause, bool timed_out)> gave_up;
};

// Resolves the name and tries its addresses in turn. If one is slow to answer, the next is tried beside it
// after a short delay, so a dead address does not use up the timeout.
[[nodiscard]] Handle search_addresses(Scheduler& loop, const Address& address, Duration timeout,
                                      Search search);

}  // namespace baton::net
