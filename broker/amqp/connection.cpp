#include "broker/amqp/connection.h"

#include <proton/condition.h>
#include <proton/connection.h>
#include <proton/event.h>
#include <proton/session.h>

#include <utility>

#include "base/ids.h"
#include "base/log.h"

namespace baton::amqp {
namespace {

constexpr std::size_t kMaxSaslFrameBytes = 8 * kKiB;
constexpr std::string_view kSoleConnection = "sole-connection-for-container";

// "ID:", a UUID, a colon and a number.
bool is_generated_id(std::string_view id) {
  constexpr std::size_t kNumberAt = 40;
  return id.size() > kNumberAt && id.starts_with("ID:") && Uuid::parse(id.substr(3, 36)) &&
         id[kNumberAt - 1] == ':' && id.find_first_not_of("0123456789", kNumberAt) == std::string_view::npos;
}

}  // namespace

Connection::Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished)
    : shared_(shared),
      on_finished_(std::move(on_finished)),
      source_(source_of(stream->remote())),
      in_handshake_(shared.handshakes.add(source_, [this] { finish(); })),
      wire_(shared.loop, shared.slicer, std::move(stream), shared.limits, shared.spare_output,
            {.on_input = [this](std::string_view bytes) { return on_input(bytes); },
             .on_lost = [this] { finish(); },
             .on_limit = [this](const Condition& error) { fail(error); }}),
      screen_(shared.limits),
      client_{shared.loop, shared.queues,   shared.access,   shared.limits,
              wire_,       shared.refusals, shared.warnings, source_} {}

std::size_t Connection::on_input(std::string_view bytes) {
  try {
    if (stage_ == Stage::kHeader || stage_ == Stage::kHeaderAfterSasl) return read_header(bytes);
    if (stage_ == Stage::kSasl) return read_sasl(bytes);
    const auto frame = read_frame(bytes, FrameType::kAmqp, shared_.limits.max_frame_size);
    if (!frame) return 0;
    if (frame->kind == Descriptor::kTransfer && shared_.queues.publishing().congested()) {
      shared_.queues.publishing().when_room(wire_.answer_later([] {}));
      return 0;
    }
    // Proton forgets a session's deliveries at its end, so the outcomes that are owed must go out first.
    if (frame->kind == Descriptor::kEnd && !std::exchange(end_has_waited_, !end_has_waited_)) {
      shared_.queues.when_committed(wire_.answer_last([] {}));
      return 0;
    }
    if (frame->kind != Descriptor::kUnknown) on_frame(*frame);
    return frame->size;
  } catch (const Condition& error) {
    fail(error);
    return bytes.size();
  }
}

std::size_t Connection::read_header(std::string_view bytes) {
  const std::string_view header = bytes.substr(0, kAmqpHeader.size());
  const bool may_log_in = stage_ == Stage::kHeader;
  if (header == kAmqpHeader) {
    engine_ = &wire_.start_engine();
    stage_ = Stage::kOpening;
  } else if (header == kSaslHeader && may_log_in) {
    sasl_.emplace(shared_.access, source_, wire_.output(), [this](Login login) { on_login(login); });
    stage_ = Stage::kSasl;
  } else if (kAmqpHeader.starts_with(header) || (may_log_in && kSaslHeader.starts_with(header))) {
    return 0;
  } else {
    wire_.output().append(may_log_in ? kSaslHeader : kAmqpHeader);
    throw Condition(condition::kFramingError, "it does not speak AMQP 1.0: it began with '{}'", header);
  }
  return header.size();
}

std::size_t Connection::read_sasl(std::string_view bytes) {
  const auto frame = read_frame(bytes, FrameType::kSasl, kMaxSaslFrameBytes);
  if (!frame) return 0;
  wire_.hold_input();
  sasl_->on_frame(*frame);
  if (sasl_->busy()) {
    wire_.stop_handshake_timeout();  // The client is waiting for us.
  } else if (stage_ == Stage::kSasl) {
    wire_.release_input();
  }
  return frame->size;
}

void Connection::on_login(Login login) {
  if (stage_ == Stage::kFinished) return;
  // A name that is no user's may be a password typed in the wrong place, and must stay out of the log.
  if (shared_.access.knows(sasl_->user())) client_.user = sasl_->user();
  if (login == Login::kAccepted) {
    stage_ = Stage::kHeaderAfterSasl;
    wire_.start_handshake_timeout();
    wire_.flush_soon();
    return wire_.release_input();
  }
  ++shared_.statistics.logins_refused;
  if (login == Login::kBusy) {
    shared_.warnings.warn(
        shared_.loop.now(),
        fmt::format("Closing AMQP connections from {}: too many passwords are waiting to be checked",
                    source_));
  } else {
    log::warning("Refused the login of AMQP client {}", client_.description());
  }
  finish();
}

void Connection::on_frame(const Frame& frame) {
  screen_.check(frame);
  // Proton sends by kind of frame, not in the order of events. Answers to earlier frames must not fall
  // behind.
  const bool routine = frame.kind == Descriptor::kTransfer || frame.kind == Descriptor::kDisposition;
  if (!routine) {
    wire_.collect();
    engine_->discard_events();
  }
  engine_->push(frame);
  if (const auto failure = engine_->failure()) return fail(*failure);
  while (stage_ != Stage::kFinished) {
    pn_event_t* event = engine_->next_event();
    if (event == nullptr) return links_.after_events(frame);
    on_event(event, frame);
  }
}

void Connection::on_event(pn_event_t* event, const Frame& frame) {
  switch (pn_event_type(event)) {
    case PN_DELIVERY:
      return links_.on_delivery(pn_event_delivery(event), frame);
    case PN_LINK_FLOW:
      return links_.on_flow(pn_event_link(event), frame);
    case PN_CONNECTION_REMOTE_OPEN:
      return on_open(frame);
    case PN_SESSION_REMOTE_OPEN:
      return pn_session_open(pn_event_session(event));
    case PN_LINK_REMOTE_OPEN:
      return links_.on_attach(pn_event_link(event), frame);
    case PN_LINK_REMOTE_DETACH:
    case PN_LINK_REMOTE_CLOSE:
      return links_.on_detach(pn_event_link(event), pn_event_type(event) == PN_LINK_REMOTE_CLOSE);
    case PN_SESSION_REMOTE_CLOSE:
      return links_.on_end(pn_event_session(event));
    case PN_CONNECTION_REMOTE_CLOSE:
      return on_close();
    default:
      return;
  }
}

void Connection::on_open(const Frame& frame) {
  pn_connection_t* connection = engine_->connection();
  client_.container_id = frame.fields[opening::kContainerId].text();
  client_.qpid_jms = lookup(frame.fields[opening::kProperties], "product").text() == "QpidJMS";
  pn_connection_set_container(connection, shared_.name.c_str());
  pn_connection_open(connection);
  stage_ = Stage::kOpen;
  in_handshake_.reset();

  if (!sasl_ && !shared_.access.allows_anonymous()) {
    ++shared_.statistics.logins_refused;
    return refuse_open(
        Condition(condition::kUnauthorized, "this broker needs a user name and password (SASL PLAIN)"));
  }
  if (shared_.statistics.connections >= shared_.limits.max_connections) {
    ++shared_.statistics.connections_refused;
    return refuse_open(Condition(condition::kLimitExceeded,
                                 "the broker has {} connections (limits.max_connections)",
                                 shared_.statistics.connections));
  }
  if (has_symbol(frame.fields[opening::kDesiredCapabilities], kSoleConnection)) {
    sole_ = claim_container_id();
    if (!sole_) {
      assign(pn_condition_info(pn_connection_condition(connection)),
             encode::map(encode::symbol("invalid-field") + encode::symbol("container-id"), 2));
      return refuse_open(
          Condition(condition::kInvalidField, "the client ID '{}' is in use", client_.container_id));
    }
  }
  counted_ = true;
  ++shared_.statistics.connections;
  ++shared_.statistics.connections_accepted;
  assign(pn_connection_offered_capabilities(connection),
         encode::symbols({"ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS", kSoleConnection}));
  assign(pn_connection_properties(connection),
         encode::map(encode::symbol("product") + encode::string("Baton"), 2));
  wire_.start_heartbeats(Duration{frame.number(opening::kIdleTimeout)});
}

// Qpid JMS makes up a container ID for a connection that has no client ID, and keeps it when it reconnects.
// The holder of such an ID is then a connection that the client has given up, and must not keep it out.
bool Connection::claim_container_id() {
  if (const auto holder = shared_.sole_containers.find(client_.container_id);
      holder != shared_.sole_containers.end()) {
    Connection& old = *holder->second;
    if (!client_.qpid_jms || !is_generated_id(client_.container_id) || old.client_.user != client_.user)
      return false;
    old.fail(Condition(condition::kForced, "the client has reconnected"));
  }
  shared_.sole_containers.emplace(client_.container_id, this);
  return true;
}

void Connection::refuse_open(const Condition& error) {
  assign(pn_connection_properties(engine_->connection()),
         encode::map(encode::symbol("amqp:connection-establishment-failed").append(encode::kTrue), 2));
  shared_.refusals.log(client_.lasting_description(), "a connection", error);
  close_with(error);
  finish();
}

void Connection::on_close() {
  leave(Link::Ending::kDetached);
  shared_.queues.when_committed(wire_.answer_last([this] {
    pn_connection_close(engine_->connection());
    finish();
  }));
}

void Connection::fail(const Condition& error) {
  log::warning("Closing AMQP client {}: {}", client_.description(), error.description());
  close_with(error);
  finish();
}

void Connection::close_with(const Condition& error) {
  if (engine_ == nullptr) return;
  pn_connection_t* connection = engine_->connection();
  if (stage_ == Stage::kOpening) pn_connection_open(connection);
  assign(pn_connection_condition(connection), error);
  pn_connection_close(connection);
}

void Connection::review_access() {
  if (stage_ == Stage::kFinished || client_.user.empty()) return;
  // Nothing more is taken from the client until its turn has come.
  wire_.hold_input();
  shared_.slicer.post(lifetime_.guard([this] {
    if (!shared_.access.knows(client_.user))
      return fail(Condition(condition::kUnauthorized, "user '{}' has been removed", client_.user));
    links_.review_rights();
    wire_.release_input();
  }));
}

void Connection::step_down() {
  if (stage_ == Stage::kFinished) return;
  // A member that is not live never sends an open: some clients would come straight back to it.
  if (stage_ == Stage::kOpen)
    close_with(Condition(condition::kForced, "this member is no longer live: reconnect"));
  wire_.finish();
}

void Connection::leave(Link::Ending ending) {
  links_.stop_all(ending);
  if (std::exchange(sole_, false)) shared_.sole_containers.erase(client_.container_id);
  if (std::exchange(counted_, false)) --shared_.statistics.connections;
}

void Connection::finish() {
  if (std::exchange(stage_, Stage::kFinished) == Stage::kFinished) return;
  wire_.finish();
  in_handshake_.reset();
  leave(Link::Ending::kLost);
  lifetime_.renew();
  on_finished_();
}

}  // namespace baton::amqp
