#pragma once

#include <functional>
#include <memory>

#include "net/link.h"
#include "replication/gateway/dispatcher.h"

namespace baton::gateway {

// How a member's gateways reach other sites: sockets and threads in the product, a simulated network in the
// simulator.
class Transport {
 public:
  using Accept = std::function<void(std::unique_ptr<net::Link>)>;

  virtual ~Transport() = default;

  // This member, as other sites see it.
  [[nodiscard]] virtual net::Identity identity() const = 0;
  // Without the secret that the sites share, no dial can succeed.
  [[nodiscard]] virtual bool has_secret() const = 0;

  // Returns false if this member has no gateway port. Throws an Error if it cannot listen.
  virtual bool listen(Accept accept) = 0;
  virtual void stop_listening() = 0;
  // Throws an Error if the process has no thread or descriptors to spare.
  virtual std::unique_ptr<Dispatcher> make_dispatcher() = 0;
};

}  // namespace baton::gateway
