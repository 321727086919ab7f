#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.h"
#include "client/connection.h"
#include "net/event_loop.h"

// What the commands that speak AMQP share.
namespace baton::cli {

// Declares the options that AmqpSession reads.
Command& talks_amqp(Command& command);

// From --url or --config, and the options for the login and TLS.
client::ConnectionOptions amqp_options(const Arguments& arguments);
std::string amqp_address(const Arguments& arguments);
bool is_utf8(const std::string& text);

// A connection that a command waits on. The first failure ends the wait with an Error.
class AmqpSession {
 public:
  explicit AmqpSession(const Arguments& arguments);

  net::EventLoop& loop() { return loop_; }
  client::Connection& connection() { return connection_; }

  void fail(const std::string& cause);
  // Runs the loop until `done` returns true. False if `limit` passed first.
  bool wait(const std::function<bool()>& done, Duration limit);
  // Like wait(), but throws after --timeout. `otherwise` is the error to give if the broker was reachable.
  void require(const std::function<bool()>& done, std::string_view otherwise);
  // Closes the connection, and returns whether the broker confirmed that.
  bool close();

 private:
  client::ConnectionOptions with_handlers(client::ConnectionOptions options);

  const Duration timeout_;
  std::optional<std::string> failure_;
  std::optional<bool> close_answered_;
  net::EventLoop loop_;
  client::Connection connection_;
};

}  // namespace baton::cli
