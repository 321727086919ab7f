#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "net/link.h"
#include "net/link_options.h"

namespace baton::net {

class EventLoop;

// A port on which others dial links. Only gateway links may come from another group.
class LinkAcceptor {
 public:
  using Accept = std::function<void(std::unique_ptr<Link>, Purpose)>;

  static constexpr Duration kHandshakeTimeout = 10s;
  // A further handshake closes the oldest one, so that idle connections cannot keep a peer out.
  static constexpr std::size_t kMaxHandshakes = 128;

  // Takes the port as a Listener does, and throws as it does. Dials for other purposes are refused.
  LinkAcceptor(EventLoop& loop, const Address& address, LinkOptions options, std::vector<Purpose> purposes);
  ~LinkAcceptor();

  void listen(Accept accept);
  // Also ends the handshakes that are under way.
  void stop_listening();
  [[nodiscard]] const Address& address() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace baton::net
