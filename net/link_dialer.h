#pragma once

#include <memory>

#include "net/link.h"
#include "net/link_options.h"

namespace baton::net {

class EventLoop;

// Dials over TCP. Each dial resolves the name afresh and tries its addresses until one answers as expected.
class LinkDialer final : public Dialer {
 public:
  LinkDialer(EventLoop& loop, LinkOptions options);

  [[nodiscard]] Handle dial(const Address& address, Purpose purpose, const Expectation& expected,
                            Duration timeout, std::function<void(DialResult)> done) override;

 private:
  struct Shared;
  class Dial;
  std::shared_ptr<Shared> shared_;
};

}  // namespace baton::net
