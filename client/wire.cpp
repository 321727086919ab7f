#include "client/wire.h"

#include <proton/engine.h>
#include <proton/sasl.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "client/proton.h"
#include "net/event_loop.h"

namespace baton::client {

Wire::Wire(net::EventLoop& loop, const ConnectionOptions& options, Url url, Handlers handlers)
    : loop_(loop), url_(std::move(url)), handlers_(std::move(handlers)) {
  if (pn_connection_driver_init(&driver_, nullptr, nullptr) != 0) throw std::bad_alloc();
  pn_connection_set_container(driver_.connection, options.container_id.c_str());
  pn_connection_set_hostname(driver_.connection, url_.address.host.c_str());
  pn_transport_set_idle_timeout(driver_.transport, static_cast<pn_millis_t>(options.idle_timeout.count()));
  auto* sasl = pn_sasl(driver_.transport);
  pn_sasl_set_allow_insecure_mechs(sasl, true);
  pn_sasl_allowed_mechs(sasl, options.user.empty() ? "ANONYMOUS" : "PLAIN");
  if (!options.user.empty()) {
    pn_connection_set_user(driver_.connection, options.user.c_str());
    pn_connection_set_password(driver_.connection, options.password.c_str());
  }
  pn_connection_open(driver_.connection);
  session_ = pn_session(driver_.connection);
  pn_session_open(session_);
}

Wire::~Wire() { pn_connection_driver_destroy(&driver_); }

void Wire::dial(const ConnectionOptions& options) {
  open_deadline_ = loop_.after(options.connect_timeout, [this, limit = options.connect_timeout] {
    lose({"no answer within " + format_duration(limit)});
  });
  dial_ = net::connect(loop_, url_.address, url_.tls ? options.tls : nullptr, options.connect_timeout,
                       [this](net::ConnectResult result) {
                         if (result.stream) return start(std::move(result.stream));
                         lose({result.cause});
                       });
}

void Wire::start(std::unique_ptr<net::Stream> stream) {
  stream_ = std::move(stream);
  stream_->receive({.on_bytes = [this](std::string_view bytes) { read(bytes); },
                    .on_closed = [this](const std::string& cause) { lose({cause}); }});
  pump();
}

void Wire::read(std::string_view bytes) {
  const auto self = shared_from_this();
  flush_due_ = true;
  while (!bytes.empty() && !dropped_) {
    const auto buffer = pn_connection_driver_read_buffer(&driver_);
    if (buffer.size == 0) return lose({"the broker sent a frame that is too large"});
    const auto size = std::min(buffer.size, bytes.size());
    std::memcpy(buffer.start, bytes.data(), size);
    bytes.remove_prefix(size);
    pn_connection_driver_read_done(&driver_, size);
    dispatch();
  }
  pump();
}

void Wire::flush_soon() {
  if (std::exchange(flush_due_, true)) return;
  loop_.post([weak = weak_from_this()] {
    if (const auto self = weak.lock(); self && self->flush_due_) self->pump();
  });
}

void Wire::pump() {
  const auto self = shared_from_this();
  flush_due_ = true;
  keep_time();
  dispatch();
  if (!dropped_) handlers_.on_quiet();
  flush_due_ = false;
  if (dropped_) return;
  write();
  // Writing raises events too, such as the failure of SASL.
  dispatch();
}

void Wire::dispatch() {
  while (!dropped_) {
    auto* event = pn_connection_driver_next_event(&driver_);
    if (event == nullptr) return;
    switch (pn_event_type(event)) {
      case PN_CONNECTION_REMOTE_OPEN:
        open_deadline_.reset();
        handlers_.on_open();
        break;
      case PN_CONNECTION_REMOTE_CLOSE:
        lose_to(pn_connection_remote_condition(driver_.connection), "the broker closed the connection", true);
        break;
      case PN_SESSION_REMOTE_CLOSE:
        lose_to(pn_session_remote_condition(session_), "the broker ended the session", false);
        break;
      case PN_TRANSPORT_ERROR:
      case PN_TRANSPORT_TAIL_CLOSED:
        lose_to(pn_transport_condition(driver_.transport), "the connection ended", false);
        break;
      case PN_DELIVERY:
      case PN_LINK_REMOTE_OPEN:
      case PN_LINK_REMOTE_CLOSE:
      case PN_LINK_REMOTE_DETACH:
        handlers_.on_link_event(event);
        break;
      default:
        break;
    }
  }
}

// Sends heartbeats and detects a silent broker. Traffic can only postpone the deadline, so it does not reset
// the timer.
void Wire::keep_time() {
  const auto now = elapsed(Instant{}, loop_.now()).count();
  const auto due = pn_transport_tick(driver_.transport, now);
  if (dropped_ || due == 0 || (tick_ && due >= tick_due_)) return;
  tick_due_ = due;
  tick_ = loop_.after(Duration{std::max<std::int64_t>(due - now, 1)}, [this] {
    tick_.reset();
    // Posted, so that bytes which arrived while this process did not run are read first.
    flush_soon();
  });
}

void Wire::write() {
  output_.clear();
  for (auto bytes = pn_connection_driver_write_buffer(&driver_); bytes.size > 0;
       bytes = pn_connection_driver_write_buffer(&driver_)) {
    output_.append(bytes.start, bytes.size);
    pn_connection_driver_write_done(&driver_, bytes.size);
  }
  if (!output_.empty()) stream_->write(output_);
}

void Wire::send_close() {
  pn_connection_close(driver_.connection);
  flush_soon();
}

void Wire::drop() {
  dropped_ = true;
  stream_.reset();
  dial_.reset();
  open_deadline_.reset();
  tick_.reset();
}

void Wire::lose(const Loss& loss) {
  const auto self = shared_from_this();
  drop();
  handlers_.on_lost(loss);
}

void Wire::lose_to(pn_condition_t* condition, std::string_view otherwise, bool closed_by_broker) {
  const bool unauthorized = text_of(pn_condition_get_name(condition)) == "amqp:unauthorized-access";
  lose({cause_of(condition, otherwise), unauthorized, closed_by_broker});
}

}  // namespace baton::client
