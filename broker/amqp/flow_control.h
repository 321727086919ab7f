#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/amqp/frame.h"

namespace baton::amqp {

// Follows one connection's session windows, from the frames that go into Proton and come out of it. Proton
// keeps them to itself, buffers without limit what a window does not take, and sends no flow on request.
class FlowControl {
 public:
  struct Session {
    std::uint16_t our_channel = 0;
    std::uint32_t next_incoming_id = 0;
    std::uint32_t next_outgoing_id = 0;
    std::int64_t window = 0;    // Transfer frames that the client still takes.
    std::int64_t promised = 0;  // At most so many will come of what Proton got since it was last collected.
    std::map<std::uint64_t, std::uint32_t> our_handles;  // By the client's.

    [[nodiscard]] bool has_window() const { return window > promised; }
  };

  struct LinkState {
    std::uint64_t handle = 0;  // The client's.
    std::uint32_t delivery_count = 0;
    std::uint32_t credit = 0;
    bool drain = false;
  };

  // Proton's answer to an attach must be collected before the next attach is passed.
  void on_client_frame(const Frame& frame);
  // `frames` are all that Proton had to send.
  void on_collected(std::string_view frames);

  // By the client's channel. It lasts as long as this object.
  Session& session(std::uint16_t channel) { return sessions_[channel]; }
  // Proton has been given so many bytes of a delivery.
  void promise(Session& session, std::size_t bytes);
  // Over all sessions.
  [[nodiscard]] std::size_t promised_bytes() const { return promised_bytes_; }

  // Appends a flow frame. Proton must have nothing left to collect.
  static void put_flow(std::string& out, const Session& session, const std::optional<LinkState>& link);

 private:
  void on_our_frame(std::uint16_t channel, std::string_view body);

  std::map<std::uint16_t, Session> sessions_;
  std::map<std::uint16_t, Session*> by_our_channel_;
  std::uint64_t attaching_handle_ = 0;
  std::size_t client_frame_size_ = std::numeric_limits<std::uint32_t>::max();
  std::vector<Session*> with_promises_;
  std::size_t promised_bytes_ = 0;
};

}  // namespace baton::amqp
