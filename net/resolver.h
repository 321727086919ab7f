#pragma once

#include <sys/socket.h>

#include <functional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/scheduler.h"

namespace baton::net {

// An IP address and port, as the kernel takes them.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] Address address() const;
};

struct Resolution {
  std::vector<Endpoint> endpoints;  // Empty on failure.
  std::string cause;
};

bool is_ip_address(const std::string& host);

// Blocks, so it is for start-up only.
Resolution resolve_now(const Address& address);

// Each name is looked up on a thread of its own, so a slow one holds up no other. Nothing is cached, but
// callers join a lookup of the same address that is under way, which bounds the threads.
[[nodiscard]] Handle resolve(Scheduler& loop, const Address& address, std::function<void(Resolution)> done);

}  // namespace baton::net
