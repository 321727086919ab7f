#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "broker/core/confirmations.h"
#include "broker/core/queue_requests.h"
#include "broker/core/receiver.h"
#include "broker/core/sender.h"

namespace baton::core {

// One Core session: it takes the packets of its channel to the part that handles each.
class Session {
 public:
  // `on_closed` comes after the last reply, and must not destroy it inside the call. Throws Refused.
  Session(Peer& peer, SessionOptions options, Task on_closed);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] const std::string& name() const { return channel_.options.name; }
  [[nodiscard]] bool closed() const { return closed_; }

  // Throws Malformed or Refused if the connection must end.
  Handled on_packet(Packet type, std::string_view fields);
  // Call it before Client::leave().
  void on_connection_lost() { channel_.xa.leave(session::Ending::kLost); }

 private:
  Handled dispatch(Packet type, Reader& fields, Request& request);
  Sender& sender();
  [[nodiscard]] Receiver* find_receiver(std::int64_t id);
  void create_consumer(Reader& fields, Request& request);
  void close_consumer(std::int64_t id);
  void acknowledge(Reader& fields, bool and_earlier);
  void force_delivery(Reader& fields);
  Handled commit(Reader& fields);
  void roll_back(bool first_failed);
  void set_started(bool started);
  void add_metadata(Reader& fields, bool unique, Request& request);
  void name_client(const std::string& id, bool unique);
  void close();

  Handle record_;
  Channel channel_;
  Task on_closed_;
  bool closed_ = false;
  bool has_client_id_ = false;
  Confirmations confirmations_{channel_};
  QueueRequests queues_{channel_};
  std::optional<Sender> sender_;
  std::map<std::int64_t, Receiver> receivers_;
};

}  // namespace baton::core
