#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/event_loop.h"
#include "net/stream.h"

namespace baton::net {

inline const Address kAnyPort{"127.0.0.1", 0};

// Names that end in ".test" resolve to what a test sets here, and never reach a name server.
void set_test_name(const std::string& name, std::vector<std::string> addresses);
// Lookups of that name block until the handle is dropped.
[[nodiscard]] Handle hold_test_name(const std::string& name);

// Collects what a stream brings.
struct StreamEnd {
  std::unique_ptr<Stream> stream;
  std::string bytes;
  std::optional<std::string> closed;
  int drains = 0;

  void receive();
};

class NetTest : public testing::Test {
 protected:
  // Throws if `done` does not come to hold.
  void await(const std::function<bool()>& done);
  // To show that something does not happen.
  void idle();
  ConnectResult connect_to(const Address& address, std::shared_ptr<TlsContext> tls = nullptr);

  EventLoop loop;
};

}  // namespace baton::net
