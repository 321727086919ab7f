#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "broker/core/session.h"

namespace baton::core {

// One Core connection: its greeting, pings, topology, logins and frames. All its sessions have one user.
class Connection final : public session::Transport, private session::Wire::Reader {
 public:
  // `on_finished` must not destroy it inside the call.
  Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished);
  ~Connection() override { drop_sessions(); }

  void take_first_bytes(std::string_view bytes) { wire_.take_first_bytes(bytes); }
  // The topology has changed.
  void announce();
  // Closes in the way that makes a client fail over. Its sessions are left as they are.
  void step_down();

  void hold_input() override { wire_.hold_input(); }
  void release_input() override { wire_.release_input(); }
  void disconnect(const Refused& cause) override { fail(Exception(cause)); }
  void hang_up() override;

 private:
  enum class Stage { kGreeting, kLoggingIn, kOpen, kFinished };

  std::size_t on_input(std::string_view bytes) override;
  void before_write() override {}
  void send_heartbeat() override;
  void on_lost() override { hang_up(); }
  void on_limit(const Refused& cause) override { fail(Exception(cause)); }

  std::size_t read_greeting(std::string_view bytes);
  [[nodiscard]] std::uint64_t frame_limit();
  Handled on_packet(Packet type, std::int64_t channel, std::string_view fields);
  void on_ping(std::int64_t time_to_live);
  void on_subscribe(core::Reader& fields);
  void on_reattach(const std::string& name);
  void close_former_connection();
  void on_create_session(core::Reader& fields);
  void on_stray_packet(Packet type, std::int64_t channel);
  void on_login(const SessionOptions& options, Login login);
  void open_session(const SessionOptions& options);
  void refuse_session(const Exception& cause);
  void keep_alive();
  void forget_name(const Session& session);
  void drop_sessions();
  void fail(const Exception& cause);

  Shared& shared_;
  Task on_finished_;
  const bool from_loopback_;
  Stage stage_ = Stage::kGreeting;
  session::Client client_;
  session::Wire wire_;
  Peer peer_{shared_, client_, wire_};
  std::optional<std::int32_t> topology_version_;  // Set once the client has subscribed.
  std::int64_t time_to_live_ms_ = 0;              // Of its last ping.
  bool kept_alive_ = false;                       // The handshake's timeout no longer runs.
  int refused_logins_ = 0;
  std::optional<std::string> former_session_;  // Set once the client has asked to go on with one.
  std::map<std::int64_t, Session> sessions_;   // By channel.
  Lifetime lifetime_;
};

}  // namespace baton::core
