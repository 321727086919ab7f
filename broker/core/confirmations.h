#pragma once

#include <cstddef>
#include <cstdint>

#include "broker/core/channel.h"

namespace baton::core {

// A client with a confirmation window keeps each packet until the broker confirms its number, and then takes
// it as carried out. So a number may be too low, but never too high, and never goes out before the replies.
class Confirmations {
 public:
  explicit Confirmations(Channel& channel) : channel_(channel), recreating_(channel.options.recreated) {}

  // Call it once the packet is handled.
  void count(Packet type, bool wants_reply, std::size_t bytes);
  void confirm();

 private:
  Channel& channel_;
  bool recreating_;
  std::uint32_t counted_ = 0;  // It wraps, as the client's count does.
  std::int64_t unconfirmed_bytes_ = 0;
};

}  // namespace baton::core
