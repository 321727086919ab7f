#include "broker/amqp/connection.h"

#include <proton/condition.h>
#include <proton/connection.h>
#include <proton/delivery.h>
#include <proton/event.h>
#include <proton/link.h>
#include <proton/session.h>

#include <utility>

#include "base/log.h"
#include "broker/amqp/consumer_link.h"
#include "broker/amqp/coordinator_link.h"
#include "broker/amqp/producer_link.h"
#include "broker/amqp/terminus.h"

namespace baton::amqp {
namespace {

constexpr std::size_t kMaxSaslFrameBytes = 8 * kKiB;
constexpr std::string_view kSoleConnection = "sole-connection-for-container";

std::unique_ptr<Link> link_for(Client& client, pn_link_t* link, const Frame& frame) {
  if (pn_link_is_sender(link)) return std::make_unique<ConsumerLink>(client, link);
  if (frame.fields[attach::kTarget].descriptor() == Descriptor::kCoordinator)
    return std::make_unique<CoordinatorLink>(client, link);
  return std::make_unique<ProducerLink>(client, link);
}

// Repeats the settle modes, and the terminus that is the client's own.
void echo_attach(pn_link_t* link, const Frame& frame) {
  pn_link_set_snd_settle_mode(link, pn_link_remote_snd_settle_mode(link));
  pn_link_set_rcv_settle_mode(link, pn_link_remote_rcv_settle_mode(link));
  if (pn_link_is_sender(link)) {
    Terminus(frame.fields[attach::kTarget]).echo(pn_link_target(link), pn_link_remote_target(link));
  } else {
    Terminus(frame.fields[attach::kSource]).echo(pn_link_source(link), pn_link_remote_source(link));
  }
}

}  // namespace

Connection::Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished)
    : shared_(shared),
      on_finished_(std::move(on_finished)),
      wire_(shared.loop, std::move(stream), shared.limits, shared.spare_output,
            {.on_input = [this](std::string_view bytes) { return on_input(bytes); },
             .on_lost = [this] { finish(); },
             .on_limit = [this](const Condition& error) { fail(error); }}),
      screen_(shared.limits),
      client_{shared.loop, shared.queues, shared.access, shared.limits, wire_} {}

std::size_t Connection::on_input(std::string_view bytes) {
  try {
    if (stage_ == Stage::kHeader || stage_ == Stage::kHeaderAfterSasl) return read_header(bytes);
    if (stage_ == Stage::kSasl) return read_sasl(bytes);
    const auto frame = read_frame(bytes, FrameType::kAmqp, shared_.limits.max_frame_size);
    if (!frame) return 0;
    if (frame->kind == Descriptor::kTransfer && shared_.queues.congested()) {
      shared_.queues.when_room(answer_later([] {}));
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
    sasl_.emplace(shared_.access, wire_.output(), [this](Login login) { on_login(login); });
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
  if (stage_ == Stage::kSasl && !sasl_->busy()) wire_.release_input();
  return frame->size;
}

void Connection::on_login(Login login) {
  if (stage_ == Stage::kFinished) return;
  client_.user = sasl_->user();
  if (login == Login::kAccepted) {
    stage_ = Stage::kHeaderAfterSasl;
    wire_.flush_soon();
    return wire_.release_input();
  }
  ++shared_.statistics.logins_refused;
  log::warning("Refused the login of AMQP client {}{}", client_.description(),
               login == Login::kBusy ? ": too many passwords are waiting to be checked" : "");
  finish();
}

void Connection::on_frame(const Frame& frame) {
  screen_.check(frame);
  // Proton sends by kind of frame, not in the order of events. Answers to earlier frames must not fall
  // behind.
  const bool routine = frame.kind == Descriptor::kTransfer || frame.kind == Descriptor::kDisposition;
  if (!routine) wire_.collect();
  engine_->push(frame);
  if (const auto failure = engine_->failure()) return fail(*failure);
  while (stage_ != Stage::kFinished) {
    pn_event_t* event = engine_->next_event();
    if (event == nullptr) break;
    on_event(event, frame);
  }
}

void Connection::on_event(pn_event_t* event, const Frame& frame) {
  switch (pn_event_type(event)) {
    case PN_DELIVERY:
      if (const auto link = links_.find(pn_event_link(event)); link != links_.end())
        link->second->on_delivery(pn_event_delivery(event), frame);
      return;
    case PN_LINK_FLOW:
      if (const auto link = links_.find(pn_event_link(event)); link != links_.end()) link->second->on_flow();
      return;
    case PN_CONNECTION_REMOTE_OPEN:
      return on_open(frame);
    case PN_SESSION_REMOTE_OPEN:
      return pn_session_open(pn_event_session(event));
    case PN_LINK_REMOTE_OPEN:
      return on_attach(pn_event_link(event), frame);
    case PN_LINK_REMOTE_DETACH:
    case PN_LINK_REMOTE_CLOSE:
      return on_detach(pn_event_link(event), pn_event_type(event) == PN_LINK_REMOTE_CLOSE);
    case PN_SESSION_REMOTE_CLOSE:
      return on_end(pn_event_session(event));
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
    sole_ = shared_.sole_containers.insert(client_.container_id).second;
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

void Connection::refuse_open(const Condition& error) {
  assign(pn_connection_properties(engine_->connection()),
         encode::map(encode::symbol("amqp:connection-establishment-failed").append(encode::kTrue), 2));
  fail(error);
}

Task Connection::answer_later(Task answer) {
  wire_.hold_input();
  return lifetime_.guard([this, answer = std::move(answer)] {
    answer();
    wire_.flush_soon();
    wire_.release_input();
  });
}

void Connection::on_attach(pn_link_t* link, const Frame& frame) {
  if (client_.abandoned > shared_.limits.max_unsettled)
    throw Condition(condition::kLimitExceeded,
                    "the client has left too many deliveries unread on closed links");
  Link& ours = *(links_[link] = link_for(client_, link, frame));
  echo_attach(link, frame);
  try {
    if (links_.size() > shared_.limits.max_links)
      throw queues::Refused(queues::Refused::Why::kLimit, "the connection has {} links (limits.max_links)",
                            shared_.limits.max_links);
    ours.attach(frame);
  } catch (const queues::Refused& refused) {
    // Both ends, since go-amqp takes an attach with either one for a success.
    pn_terminus_set_type(pn_link_source(link), PN_UNSPECIFIED);
    pn_terminus_set_type(pn_link_target(link), PN_UNSPECIFIED);
    pn_link_open(link);
    return ours.fail(Condition(refused));
  }
  shared_.queues.when_committed(answer_later([link, &ours] {
    pn_link_open(link);
    ours.start();
  }));
}

void Connection::on_detach(pn_link_t* link, bool closed) {
  Link& ours = *links_.at(link);
  // A client that closes a link over an error of its own does not mean to unsubscribe.
  const bool faulted = pn_condition_is_set(pn_link_remote_condition(link));
  ours.stop(closed && !faulted ? Link::Ending::kClosed : Link::Ending::kDetached);
  Task answer = answer_later([this, link, closed] {
    closed ? pn_link_close(link) : pn_link_detach(link);
    wire_.collect();
    links_.erase(link);
    pn_link_free(link);
  });
  ours.owes_outcomes() ? shared_.queues.when_confirmed(std::move(answer))
                       : shared_.queues.when_committed(std::move(answer));
}

void Connection::on_end(pn_session_t* session) {
  for (const auto& [link, ours] : links_)
    if (pn_link_session(link) == session) ours->stop(Link::Ending::kDetached);
  shared_.queues.when_committed(answer_later([this, session] {
    pn_session_close(session);
    wire_.collect();
    std::erase_if(links_, [session](const auto& link) { return pn_link_session(link.first) == session; });
    pn_session_free(session);
  }));
}

void Connection::on_close() {
  leave(Link::Ending::kDetached);
  shared_.queues.when_committed(answer_later([this] {
    // Outcomes that the same commit confirms come later in this turn.
    shared_.loop.post(lifetime_.guard([this] {
      pn_connection_close(engine_->connection());
      finish();
    }));
    wire_.hold_input();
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

void Connection::step_down() {
  if (stage_ == Stage::kFinished) return;
  // A member that is not live never sends an open: some clients would come straight back to it.
  if (stage_ == Stage::kOpen)
    close_with(Condition(condition::kForced, "this member is no longer live: reconnect"));
  wire_.finish();
}

void Connection::leave(Link::Ending ending) {
  for (const auto& [link, ours] : links_) ours->stop(ending);
  if (std::exchange(sole_, false)) shared_.sole_containers.erase(client_.container_id);
  if (std::exchange(counted_, false)) --shared_.statistics.connections;
}

void Connection::finish() {
  if (std::exchange(stage_, Stage::kFinished) == Stage::kFinished) return;
  wire_.finish();
  leave(Link::Ending::kLost);
  lifetime_.renew();
  on_finished_();
}

}  // namespace baton::amqp
