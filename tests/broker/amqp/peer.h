#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/amqp/frame.h"
#include "broker/amqp/server.h"
#include "tests/broker/rig/pipe.h"
#include "tests/broker/rig/rig.h"
#include "tests/broker/session/test_access.h"

namespace baton::test {

using amqp::Descriptor;
namespace encode = amqp::encode;

// An AMQP server on the queues on a real journal.
struct AmqpRig : QueueRig {
  explicit AmqpRig(config::BrokerSettings broker_settings = {}, bool require_backup = false);

  // As QueueRig::restart(), with a new server.
  void take_over();

  TestAccess access{loop};
  std::optional<session::Clients> clients;
  std::optional<amqp::Server> server;
};

// Encoded values. Missing ones at the end are null, and so is an empty one.
using Fields = std::vector<std::string>;
std::string composite(Descriptor descriptor, const Fields& fields = {});
std::string target(const std::string& address, const std::vector<std::string_view>& capabilities = {});
// `others` are further fields, by their places.
std::string source(const std::string& address, const std::map<std::size_t, std::string>& others = {});
std::string text_body(const std::string& text);
std::string boolean(bool value);
std::string accepted_state();
// From the header of a message that the broker delivered.
std::uint64_t delivery_count(const std::string& payload);

// A frame from the broker.
struct Seen {
  Descriptor kind = Descriptor::kUnknown;
  std::uint16_t channel = 0;
  std::string body;

  [[nodiscard]] amqp::Value field(std::size_t place) const;
  [[nodiscard]] std::string payload() const;
  // The error's condition in a close, a detach or a disposition that rejects.
  [[nodiscard]] std::string condition() const;
};

// A client that says exactly what a test tells it to, without a socket.
class Peer {
 public:
  // Unless `container_id` is empty, it opens and begins a session on channel 0.
  explicit Peer(AmqpRig& rig, const std::string& container_id = "peer", const std::string& host = "peer");
  ~Peer() { disconnect(); }

  void write(std::string_view bytes);
  void send(Descriptor kind, const Fields& fields, std::string_view payload = {}, std::uint16_t channel = 0);
  void disconnect();
  // While it does not read, what the broker writes stays queued.
  void set_reading(bool reading);
  [[nodiscard]] std::size_t unread() const;
  [[nodiscard]] bool closed() const;

  // Waits for the next frame of that kind, and takes it.
  Seen expect(Descriptor kind);
  // How many of that kind have come and were not taken.
  std::size_t count(Descriptor kind);
  std::deque<Seen>& frames();
  // Waits for the broker to hang up, and returns the condition of its close.
  std::string closing_condition();

  void begin(std::uint16_t channel = 0, std::uint32_t window = 1'000'000);
  // These return the broker's attach.
  Seen attach_sender(std::uint32_t handle, const std::string& encoded_target);
  Seen attach_receiver(std::uint32_t handle, const std::string& encoded_source, const std::string& name = {},
                       bool presettled = false);
  // Returns the broker's detach.
  Seen detach(std::uint32_t handle, bool closed);
  void flow(std::uint32_t handle, std::uint32_t credit, bool drain = false);
  std::uint32_t transfer(std::uint32_t handle, std::string_view payload, const std::string& state = {});
  // Transfers, and returns the disposition.
  Seen call(std::uint32_t handle, std::string_view payload, const std::string& state = {});
  // The next whole message, and its delivery ID.
  std::pair<std::uint32_t, std::string> receive();
  void dispose(std::uint32_t delivery, const std::string& state, bool settled = true);

  std::uint32_t next_delivery = 0;
  std::uint32_t incoming_window = 1'000'000;
  std::string headers;  // The protocol headers that came.

 private:
  AmqpRig& rig_;
  std::shared_ptr<Pipe> pipe_;
  std::deque<Seen> frames_;
  std::uint32_t transfers_seen_ = 0;
  std::map<std::uint64_t, std::uint32_t> deliveries_seen_;  // By handle, which the broker gives out as we do.
};

}  // namespace baton::test
