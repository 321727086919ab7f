#pragma once

#include <memory>
#include <string>

#include "quorum/zookeeper_connection.h"
#include "quorum/zookeeper_layout.h"

namespace baton::zk {

// Finds out, on a connection of its own, whether other secrets give access to a group's znodes. A session
// cannot take back a secret that it has given, so changed secrets need a new one.
class Trial {
 public:
  // `on_verdict` gets an empty text each time the trial passes, and otherwise why it has not. The trial then
  // goes on. The callback must not destroy it.
  Trial(Scheduler& loop, const Layout& layout, std::string servers, Secrets secrets, Duration timeout,
        Layout::Done on_verdict);

  // The connection has a session, which has read the group's znodes.
  [[nodiscard]] bool passed() const { return passed_; }
  // The caller must redirect its events. Only destruction may follow.
  [[nodiscard]] std::unique_ptr<Connection> take_connection() { return std::move(connection_); }

 private:
  static constexpr Duration kConnectionWait = 3s;
  static constexpr Duration kRetryDelay = 500ms;

  void read();
  void await_connection();

  Scheduler& loop_;
  const Layout& layout_;
  const Layout::Done on_verdict_;
  std::unique_ptr<Connection> connection_;
  bool passed_ = false;
  Handle timer_;
  Lifetime reading_;
};

}  // namespace baton::zk
