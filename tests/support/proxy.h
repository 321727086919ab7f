#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/time.h"

namespace baton::test {

enum class Way { kToTarget, kFromTarget, kBoth };

// A TCP proxy on loopback, with a thread of its own, that breaks on request. A call has taken effect when it
// returns. A connection that the target refuses is accepted and closed.
class Proxy {
 public:
  explicit Proxy(Address target) : Proxy(std::vector{std::move(target)}) {}
  // A load balancer: each new connection goes to the next target.
  explicit Proxy(std::vector<Address> targets);
  ~Proxy();

  [[nodiscard]] const Address& address() const;
  // For new connections.
  void retarget(Address target);

  // Closes every connection, with what it still carried. New ones work.
  void disconnect();
  // Closes every connection, and refuses new ones.
  void cut();
  // Carries nothing, not even a close, while TCP stays open. New connections are accepted and stall too.
  void stall(Way way = Way::kBoth);
  // Holds all bytes for this long in each direction.
  void delay(Duration one_way);
  // Carries at most this many bytes a second in each direction of each connection.
  void throttle(std::uint64_t bytes_per_second);
  // Ends a cut, a stall, a delay and a throttle. What was held back arrives.
  void heal();

  // Runs `action` once, on the proxy's thread, when `matches` first holds for a piece that was read and is
  // not yet passed on. The action may call this proxy: to drop a reply, match the request and stall
  // Way::kFromTarget, then disconnect() and heal().
  void when(Way way, std::function<bool(std::string_view piece)> matches, std::function<void()> action);

  // Passed on so far.
  [[nodiscard]] std::uint64_t bytes(Way way = Way::kBoth) const;
  [[nodiscard]] std::uint64_t connections_accepted() const;
  [[nodiscard]] std::uint64_t connections_open() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace baton::test
