#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/time.h"
#include "client/url.h"

namespace baton::test {

struct ProducerOptions {
  std::string address = "orders";
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
  std::size_t window = 16;  // Messages in flight.
  std::size_t size = 64;    // Of each body, which is random text.
  Duration pause = 5ms;     // Between refills of the window. 0 is full load.
  bool resend = true;       // After a reconnect, sends again what was in doubt.
  bool binary = false;      // Sends each body as a data section, and not as a string.
};

// Sends numbered messages from a thread of its own, to whichever broker takes them, and remembers which were
// acknowledged.
class Producer {
 public:
  explicit Producer(const std::vector<Address>& brokers, ProducerOptions options = {});
  ~Producer();

  [[nodiscard]] std::uint64_t sent() const;
  [[nodiscard]] std::uint64_t acknowledged() const;
  [[nodiscard]] std::uint64_t connections_lost() const;

  // These throw after kPatience. Waits until `count` messages that are not yet sent are acknowledged.
  void wait_for_more(std::uint64_t count = 20);
  // Sends no new messages unless a count was given, waits until none is in flight or to be resent, and stops.
  void finish();
  // Stops at once. What is in flight stays in doubt.
  void stop();

  // After stop() or finish(): whether `bodies` has every acknowledged message of this producer, in order and
  // undamaged, none that it did not send, and none more often than it was sent. Others' bodies are ignored.
  [[nodiscard]] testing::AssertionResult check(const std::vector<std::string>& bodies) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

std::vector<client::Url> urls_of(const std::vector<Address>& brokers);

// Sends these bodies in order, and returns once all are acknowledged. Throws after kPatience.
void send_all(const std::vector<Address>& brokers, const std::string& address,
              const std::vector<std::string>& bodies);

// Consumes all that a queue holds, and returns the bodies in order. Throws after kPatience.
std::vector<std::string> drain(const std::vector<Address>& brokers, const std::string& address = "orders");
// The same, but the queue keeps them.
std::vector<std::string> browse(const std::vector<Address>& brokers, const std::string& address = "orders");

// `count` bodies: "PREFIX-1", "PREFIX-2", ...
std::vector<std::string> numbered(const std::string& prefix, std::size_t count);

}  // namespace baton::test
