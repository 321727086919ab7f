#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "broker/amqp/frame.h"
#include "config/broker_settings.h"

namespace baton::amqp {

// Checks that frames come in an order that the protocol allows. Proton takes much of that on trust, and a
// failed assertion in it would end the process.
class Screen {
 public:
  explicit Screen(const config::Limits& limits) : limits_(limits) {}

  // Throws a Condition if Proton must not see the frame.
  void check(const Frame& frame);

 private:
  struct LinkState {
    bool client_sends = false;
    std::optional<std::uint64_t> unfinished_delivery;
  };
  struct SessionState {
    std::map<std::uint64_t, LinkState> links;  // By handle.
    std::uint64_t handle_max = 0;              // The highest handle that the client lets us use.
    std::optional<std::uint32_t> next_delivery_id;
  };

  static void check_open(const Frame& frame);
  void check_begin(const Frame& frame);
  void check_attach(const Frame& frame, SessionState& session);
  static void check_transfer(const Frame& frame, SessionState& session);
  static LinkState& attached(SessionState& session, std::uint64_t handle);

  const config::Limits& limits_;
  bool opened_ = false;
  std::map<std::uint16_t, SessionState> sessions_;  // By channel.
  std::uint64_t links_ = 0;
};

}  // namespace baton::amqp
