#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "broker/amqp/frame.h"
#include "tests/fuzz/amqp_checker.h"
#include "tests/fuzz/dice.h"

namespace baton::fuzz {

// One connection whose every choice comes from the dice. Most of its frames are valid where they come. A few
// are out of place, have a field missing or odd, or have a byte changed.
class RandomClient {
 public:
  // Begins with its handshake. `temporary_address` is the latest that any client was told of.
  RandomClient(Dice& dice, Ledger& ledger, const std::string& temporary_address);

  // Adds a frame or a few to `unsent`.
  void step();

  std::string unsent;
  ConnectionChecker checker;

 private:
  using Descriptor = amqp::Descriptor;
  using Link = SessionChecker::Link;
  // Encoded values. An empty one is null.
  using Fields = std::vector<std::string>;

  void log_in();
  void open();
  void begin();
  void attach(std::uint32_t handle);
  void flow(std::uint32_t handle);
  void transfer(std::uint32_t handle, const Link* link);
  void dispose();
  void send(Descriptor kind, Fields fields, std::string_view payload = {});

  [[nodiscard]] const SessionChecker& session() const { return *checker.session(channel_); }
  std::string address();
  std::string source();
  std::string target();
  std::string message();
  std::string request();
  std::string outcome();
  std::string window();
  std::string transaction();
  bool in_transaction();
  std::string flag(std::size_t one_in);

  Dice& dice_;
  Ledger& ledger_;
  const std::string& temporary_address_;
  const bool careless_;  // It makes mistakes.
  std::uint16_t channel_ = 0;
  std::map<const Link*, std::string> unsent_parts_;
};

}  // namespace baton::fuzz
