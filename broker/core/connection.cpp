#include "broker/core/connection.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "broker/message/address.h"
#include "broker/session/protocols.h"
#include "config/settings.h"

namespace baton::core {
namespace {

constexpr std::size_t kLengthBytes = sizeof(std::int32_t);
// For every frame before the login, and later for all that carry no message.
constexpr std::uint64_t kMaxRequestBytes = 64 * kKiB;
constexpr std::int32_t kSmallestChunk = 1024;
constexpr std::int32_t kLargestChunk = 256 * 1024;
constexpr Duration kLongestTimeToLive = 24h;
constexpr int kMostRefusedLogins = 5;

std::int32_t agreed_version(std::int32_t offered) {
  if (offered < kOldestVersion)
    throw Exception(Code::kBadVersion,
                    "its wire version {} is too old: Baton takes the clients of Artemis 2.18 and later",
                    offered);
  return std::min(offered, kNewestVersion);
}

}  // namespace

Connection::Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished)
    : shared_(shared),
      on_finished_(std::move(on_finished)),
      from_loopback_(config::is_loopback(stream->remote().host)),
      client_(shared.clients, shared.access, *this, {"Core", stream->remote(), stream->encrypted()}),
      wire_(client_, std::move(stream), shared.spare_output, *this) {}

std::size_t Connection::on_input(std::string_view bytes) {
  if (stage_ == Stage::kGreeting) return read_greeting(bytes);
  if (bytes.size() <= kLengthBytes) return 0;
  core::Reader in(bytes);
  const std::int64_t length = in.i32();
  const Packet type{core::Reader(in.rest()).i8()};
  try {
    const bool has_message = stage_ == Stage::kOpen && type >= Packet::kSend && type <= Packet::kSendChunk;
    if (has_message && std::cmp_greater(length, frame_limit()))
      throw Exception(Code::kOther,
                      "a frame has {} bytes, which is more than a message may have (limits.max_message_size, "
                      "and a quarter of limits.max_memory)",
                      length);
    if (!has_message && std::cmp_greater(length, kMaxRequestBytes))
      throw Malformed("it has {} bytes, and the most is {}", length, kMaxRequestBytes);
    if (std::cmp_greater(length, in.rest().size())) return 0;
    core::Reader frame(in.take(length));
    frame.i8();
    const std::int64_t channel = frame.i64();
    return on_packet(type, channel, frame.rest()) == Handled::kNow ? kLengthBytes + length : 0;
  } catch (const Malformed& error) {
    fail(Exception(Code::kUnsupported, "a packet of type {} is malformed: {}", static_cast<int>(type),
                   error.what()));
  } catch (const Refused& refused) {
    fail(Exception(refused));
  } catch (const Exception& exception) {
    fail(exception);
  }
  return bytes.size();
}

std::size_t Connection::read_greeting(std::string_view bytes) {
  const std::string_view greeting = bytes.substr(0, session::kCoreGreeting.size());
  if (greeting == session::kCoreGreeting) {
    stage_ = Stage::kLoggingIn;
    return greeting.size();
  }
  if (session::kCoreGreeting.starts_with(greeting)) return 0;
  fail(Exception(Code::kUnsupported, "it does not speak Core: it began with '{}'{}", greeting,
                 session::advice_for_wrong_port(bytes, "core")));
  return bytes.size();
}

// A little more than a message, so that one which is just too large is refused without closing the
// connection.
std::uint64_t Connection::frame_limit() {
  return std::min({client_.clients().limits().max_message_size, config::Limits::kLargestMessage,
                   client_.memory().largest_item()}) +
         kMiB;
}

Handled Connection::on_packet(Packet type, std::int64_t channel, std::string_view fields) {
  core::Reader in(fields);
  if (channel >= kFirstSessionChannel) {
    const auto found = sessions_.find(channel);
    if (found != sessions_.end() && !found->second.closed()) return found->second.on_packet(type, fields);
    on_stray_packet(type, channel);
  } else if (channel == kPingChannel && type == Packet::kPing) {
    on_ping(in.i64());
  } else if (channel == kPingChannel && type == Packet::kSubscribeTopology) {
    on_subscribe(in);
  } else if (channel == kControlChannel && type == Packet::kMayFailOver) {
    put_packet(wire_.output(), Packet::kMayFailOverReply, channel, [](Writer& out) { out.flag(true); });
  } else if (channel == kControlChannel && type == Packet::kReattach) {
    on_reattach(in.string());
  } else if (channel == kControlChannel &&
             (type == Packet::kCreateSession || type == Packet::kCreateSessionWithId)) {
    on_create_session(in);
  } else {
    throw Malformed("that type is not supported on channel {}", channel);
  }
  return Handled::kNow;
}

// A client's other threads may still write to a session that is closed, or was closing during a failover.
void Connection::on_stray_packet(Packet type, std::int64_t channel) {
  if (type == Packet::kConsumerCredit || type == Packet::kConfirmed || type == Packet::kAskForCredit) return;
  put_exception(wire_.output(), channel, Exception(Code::kClosed, "channel {} has no session", channel));
}

void Connection::on_ping(std::int64_t time_to_live) {
  const bool changed = std::exchange(time_to_live_ms_, time_to_live) != time_to_live;
  send_heartbeat();
  if (changed && kept_alive_) keep_alive();
}

void Connection::send_heartbeat() {
  put_packet(wire_.output(), Packet::kPing, kPingChannel, [&](Writer& out) { out.i64(time_to_live_ms_); });
}

// The broker pings too, since the client's pings get no echo while its input is held.
void Connection::keep_alive() {
  kept_alive_ = true;
  const Duration time_to_live = std::clamp(Duration{time_to_live_ms_}, 0ms, kLongestTimeToLive);
  if (time_to_live_ms_ != 0) wire_.set_idle_timeout(time_to_live, "the client's connectionTTL");
  wire_.start_heartbeats(time_to_live);
}

void Connection::on_subscribe(core::Reader& fields) {
  if (fields.flag())
    throw Exception(Code::kUnsupported, "it is an Artemis broker, and Baton takes no cluster connections");
  topology_version_ = agreed_version(fields.i32());
  announce();
  // A client may connect long before it creates a session.
  if (!client_.must_log_in() && !kept_alive_) keep_alive();
  if (const auto& live = shared_.topology.live();
      live && !from_loopback_ && config::is_loopback(live->address.host)) {
    shared_.clients.warn(
        fmt::format("Core client {} will not fail over: it is told to find this member at {}, "
                    "which it cannot have dialled. Set advertise.core",
                    client_.origin(), live->address.text()));
  }
}

void Connection::announce() {
  if (topology_version_ && stage_ != Stage::kFinished)
    shared_.topology.put_announcement(wire_.output(), *topology_version_);
}

// Sessions do not outlive their connection, so the client makes a new one.
void Connection::on_reattach(const std::string& name) {
  former_session_ = name.substr(0, kMaxNameBytes);
  put_packet(wire_.output(), Packet::kReattachReply, kControlChannel,
             [](Writer& out) { out.i32(-1).flag(false); });
}

// The client may have given up a connection that still seems alive here, and that holds its messages,
// temporary queues and client ID.
void Connection::close_former_connection() {
  if (!former_session_) return;
  const auto old = shared_.by_session_name.find(*former_session_);
  if (old != shared_.by_session_name.end() && old->second != this &&
      old->second->client_.user() == client_.user())
    old->second->disconnect(Refused(Refused::Why::kConflict, "the client has reconnected"));
}

void Connection::on_create_session(core::Reader& fields) {
  SessionOptions options{
      .name = fields.string(), .channel = fields.i64(), .version = agreed_version(fields.i32())};
  const std::string user = fields.string_or_null();
  const std::string password = fields.string_or_null();
  options.large_size = std::clamp(fields.i32(), kSmallestChunk, kLargestChunk);
  options.xa = fields.flag();
  options.commits_sends = fields.flag();
  options.commits_acknowledgements = fields.flag();
  options.confirmation_window = fields.i32();
  options.pre_acknowledges = fields.flag();
  options.default_address = fields.string_or_null();
  options.recreated = former_session_.has_value();
  if (options.channel < kFirstSessionChannel || sessions_.contains(options.channel))
    throw Malformed("channel {} is not free for a session", options.channel);

  if (const std::string certified = user.empty() ? client_.user_of_certificate(wire_.peer_subject()) : "";
      !certified.empty() && (stage_ != Stage::kOpen || certified == client_.user())) {
    client_.accept_certificate_of(certified);
    return on_login(options, Login::kAccepted);
  }
  if (stage_ == Stage::kOpen && user != client_.user()) {
    client_.refuse_login("the sessions of one connection must have the same user");
    return refuse_session(
        Exception(Code::kSecurity, "the sessions of one connection must have the same user"));
  }
  if (user.empty()) return on_login(options, Login::kAccepted);
  wire_.hold_input();
  if (!kept_alive_) wire_.stop_handshake_timeout();  // The client is waiting for us.
  client_.log_in(user, password, [this, options](Login login) {
    wire_.release_input();
    if (!kept_alive_) wire_.start_handshake_timeout();
    on_login(options, login);
  });
}

void Connection::on_login(const SessionOptions& options, Login login) {
  if (login == Login::kRefused)
    return refuse_session(Exception(Code::kSecurity, "wrong user name or password"));
  if (login == Login::kBusy)
    return refuse_session(
        Exception(Code::kTryAgain, "too many passwords are waiting to be checked: try again"));
  try {
    open_session(options);
  } catch (const Refused& refused) {
    peer_.log_refusal("a session", refused.what());
    refuse_session(Exception(refused));
  }
}

void Connection::open_session(const SessionOptions& options) {
  if (stage_ == Stage::kLoggingIn) {
    client_.open();
    stage_ = Stage::kOpen;
    // A client misses the backup if the first announcement comes before it has registered the connection.
    announce();
  }
  close_former_connection();
  if (const std::uint64_t limit = client_.clients().limits().max_sessions; sessions_.size() >= limit)
    throw Refused(Refused::Why::kLimit, "the connection has {} sessions (limits.max_sessions)", limit);
  const Task erase = lifetime_.guard([this, channel = options.channel] {
    forget_name(sessions_.at(channel));
    sessions_.erase(channel);
  });
  sessions_.try_emplace(options.channel, peer_, options,
                        [this, erase] { shared_.clients.slicer().post(erase); });
  shared_.by_session_name.emplace(options.name, this);
  put_packet(wire_.output(), Packet::kSessionCreated, kControlChannel,
             [&](Writer& out) { out.i32(options.version); });
  if (!kept_alive_) keep_alive();
}

// The connection stays, since a client that lost it at the same moment would try again in place of failing.
void Connection::refuse_session(const Exception& cause) {
  put_exception(wire_.output(), kControlChannel, cause);
  if (stage_ == Stage::kLoggingIn && ++refused_logins_ == kMostRefusedLogins) hang_up();
}

void Connection::forget_name(const Session& session) {
  const auto found = shared_.by_session_name.find(session.name());
  if (found != shared_.by_session_name.end() && found->second == this) shared_.by_session_name.erase(found);
}

void Connection::drop_sessions() {
  lifetime_.renew();
  for (const auto& [channel, session] : sessions_) forget_name(session);
  sessions_.clear();
  peer_.subscriptions.clear();
}

// Core has no close with a cause. An exception on each channel gives the cause to whichever call is waiting.
void Connection::fail(const Exception& cause) {
  log::warning("Closing Core client {}: {:.500}", client_.description(), cause.what());
  if (stage_ == Stage::kLoggingIn || stage_ == Stage::kOpen)
    put_exception(wire_.output(), kControlChannel, cause);
  for (const auto& [channel, session] : sessions_) put_exception(wire_.output(), channel, cause);
  hang_up();
}

void Connection::step_down() {
  if (stage_ == Stage::kFinished) return;
  if (topology_version_) shared_.topology.put_disconnect(wire_.output());
  wire_.finish();
}

void Connection::hang_up() {
  if (std::exchange(stage_, Stage::kFinished) == Stage::kFinished) return;
  wire_.finish();
  for (auto& [channel, session] : sessions_) session.on_connection_lost();
  client_.leave(session::Ending::kLost);
  drop_sessions();
  on_finished_();
}

}  // namespace baton::core
