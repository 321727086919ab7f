#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/core/headers.h"
#include "broker/core/server.h"
#include "tests/broker/rig/pipe.h"

namespace baton::test {

using core::Packet;
using CoreFields = std::function<void(core::Writer&)>;

// A Core message, as a client holds it.
struct CoreMessage {
  std::string address;
  std::string body;  // In Core's encoding.
  core::BodyType type = core::BodyType::kBytes;
  // By name in UTF-16: the tag and the value, as they are encoded.
  std::map<std::string, std::string> properties;
  std::string user_id;
  bool durable = true;
  std::int64_t expires_at_ms = 0;
  std::int64_t timestamp_ms = 0;
  std::int8_t priority = 4;

  CoreMessage& with(const std::string& name, const std::string& encoded_value);
  CoreMessage& with_text(const std::string& name, const std::string& text);
  void write_headers(core::Writer& out) const;
  // Returns the ID that acknowledgements quote.
  std::int64_t read_headers(core::Reader& in);
  bool operator==(const CoreMessage&) const = default;
};

struct CoreFrame {
  Packet type{};
  std::int64_t channel = 0;
  std::string fields;

  // Of an exception, and of an XA result. Zero for any other frame.
  [[nodiscard]] int code() const;
  // Of an exception.
  [[nodiscard]] std::string cause() const;
};

struct CoreDelivery {
  CoreMessage message;
  std::int64_t id = 0;
  std::int64_t consumer = 0;
  std::int32_t count = 0;  // 0 for a marker.

  // Takes a kDeliver or a kDeliverLarge.
  static CoreDelivery of(const CoreFrame& frame);
};

struct SessionKind {
  bool xa = false;
  bool transacted = false;
  std::int32_t confirmation_window = -1;
  std::string user;
  std::string password;
  std::int32_t version = 136;
};

// Writes packets as Artemis's client would, and waits for nothing.
class CoreClient {
 public:
  // `name` tells its sessions from those of other clients.
  CoreClient(Scheduler& loop, core::Server& server, std::string name = "client");
  CoreClient(const CoreClient&) = delete;
  CoreClient& operator=(const CoreClient&) = delete;
  ~CoreClient() { pipe->hang_up(); }

  void write(Packet type, const CoreFields& fields = [](core::Writer& /*out*/) {});
  void write_on(std::int64_t on_channel, Packet type, const CoreFields& fields);
  // All that has come and was not taken.
  std::deque<CoreFrame>& frames();

  void subscribe_topology(std::int32_t version = 136);
  void create_session(const SessionKind& kind = {});
  void reattach(const std::string& client_name);
  void create_queue(const std::string& address, const std::string& name, AddressKind kind,
                    bool temporary = false, const std::string& filter = {}, std::int32_t max_consumers = -1);
  void create_consumer(std::int64_t id, const std::string& queue, const std::string& filter = {},
                       bool browse = false);
  void give_credit(std::int64_t consumer, std::int32_t bytes);
  void force_delivery(std::int64_t consumer, std::int64_t sequence = 0);
  void acknowledge(const CoreDelivery& delivery, bool wants_reply = false,
                   Packet type = Packet::kAcknowledge);
  void send(const CoreMessage& message, bool wants_reply = true, std::int64_t correlation = 0);
  void send_large_head(const CoreMessage& message);
  // The last chunk has the body's size.
  void send_chunk(std::string_view bytes, std::optional<std::int64_t> body_size = {},
                  std::int64_t correlation = 0);
  void ask_for_credit(const std::string& address, std::int32_t bytes);
  void commit();
  void roll_back(bool first_failed = false);
  void xa(Packet type, const std::string& global_id, bool flag = false);

  std::int64_t channel = core::kFirstSessionChannel;  // That write() uses.
  const std::shared_ptr<Pipe> pipe = std::make_shared<Pipe>();

 private:
  const std::string name_;
  std::deque<CoreFrame> frames_;
};

// A host whose conversions take turns with the loop's other work.
core::Host host_on(Scheduler& loop, config::CoreSettings settings = {});

}  // namespace baton::test
