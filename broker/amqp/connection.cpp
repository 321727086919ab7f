#include "broker/amqp/connection.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/ids.h"
#include "base/log.h"
#include "broker/session/protocols.h"

namespace baton::amqp {
namespace {

constexpr std::size_t kMaxSaslFrameBytes = 8 * kKiB;
constexpr std::string_view kSoleConnection = "sole-connection-for-container";
constexpr std::string_view kEnforcementPolicy = "sole-connection-enforcement-policy";
constexpr std::uint32_t kCloseExisting = 1;

// "ID:", a UUID, a colon and a number.
bool is_generated_id(std::string_view id) {
  constexpr std::size_t kNumberAt = 40;
  return id.size() > kNumberAt && id.starts_with("ID:") && Uuid::parse(id.substr(3, 36)) &&
         id[kNumberAt - 1] == ':' && id.find_first_not_of("0123456789", kNumberAt) == std::string_view::npos;
}

bool asks_to_be_replaced(const Frame& open) {
  return has_symbol(open.fields[opening::kDesiredCapabilities], kSoleConnection) &&
         lookup(open.fields[opening::kProperties], kEnforcementPolicy).unsigned_number() == kCloseExisting;
}

session::IdClaim id_claim_of(const Frame& open, bool generated_id) {
  if (!has_symbol(open.fields[opening::kDesiredCapabilities], kSoleConnection))
    return session::IdClaim::kShared;
  // Qpid JMS makes up a container ID for a connection that has no client ID, and keeps it when it reconnects.
  // The holder of such an ID is then a connection that the client has given up, and must not keep it out.
  return generated_id || asks_to_be_replaced(open) ? session::IdClaim::kReplaceable
                                                   : session::IdClaim::kExclusive;
}

// The key and the value of that property, or nothing. Without a scheme, the client keeps the one it uses.
std::string failover_server_list(const std::vector<Address>& members) {
  if (members.empty()) return "";
  std::string items;
  for (const Address& member : members) {
    const bool ipv6 = member.host.find(':') != std::string::npos;
    items += encode::map(encode::symbol("network-host") +
                             encode::string(ipv6 ? "[" + member.host + "]" : member.host) +
                             encode::symbol("port") + encode::ushort(member.port),
                         4);
  }
  return encode::symbol("failover-server-list") +
         encode::list(items, static_cast<std::uint32_t>(members.size()));
}

}  // namespace

Connection::Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished)
    : shared_(shared),
      on_finished_(std::move(on_finished)),
      client_(shared.clients, shared.access, *this, {"AMQP", stream->remote(), stream->encrypted()}),
      wire_(client_, std::move(stream), shared.spare_output, *this) {}

std::size_t Connection::on_input(std::string_view bytes) {
  try {
    if (stage_ == Stage::kHeader || stage_ == Stage::kHeaderAfterSasl) return read_header(bytes);
    const bool logging_in = stage_ == Stage::kSasl;
    const auto frame = logging_in ? read_frame(bytes, FrameType::kSasl, kMaxSaslFrameBytes)
                                  : read_frame(bytes, FrameType::kAmqp, peer_.limits().max_frame_size);
    if (!frame) return 0;
    if (logging_in) {
      if (frame->kind == Descriptor::kUnknown)
        throw Condition(condition::kFramingError, "a SASL frame is empty");
      sasl_->on_frame(*frame);
    } else if (frame->kind != Descriptor::kUnknown && on_frame(*frame) == Handled::kLater) {
      return 0;
    }
    return frame->size;
  } catch (const Condition& error) {
    fail(error);
  } catch (const Refused& refused) {
    fail(Condition(refused));
  }
  return bytes.size();
}

std::size_t Connection::read_header(std::string_view bytes) {
  const std::string_view header = bytes.substr(0, kAmqpHeader.size());
  const bool may_log_in = stage_ == Stage::kHeader;
  if (header == kSaslHeader && may_log_in) {
    sasl_.emplace(client_, wire_, [this](Login login) { on_login(login); });
    stage_ = Stage::kSasl;
  } else if (header == kAmqpHeader && may_log_in && client_.must_log_in()) {
    // Answering with another header is how the standard says which protocol is required.
    wire_.output().append(kSaslHeader);
    client_.refuse_login("it skipped SASL, and this port needs a user name and password");
    hang_up();
  } else if (header == kAmqpHeader) {
    wire_.output().append(kAmqpHeader);
    stage_ = Stage::kOpening;
  } else if (kAmqpHeader.starts_with(header) || (may_log_in && kSaslHeader.starts_with(header))) {
    return 0;
  } else {
    wire_.output().append(may_log_in ? kSaslHeader : kAmqpHeader);
    throw Condition(condition::kFramingError, "it does not speak AMQP 1.0: it began with '{}'{}", header,
                    session::advice_for_wrong_port(bytes, "amqp"));
  }
  return header.size();
}

void Connection::on_login(Login login) {
  if (login != Login::kAccepted) return hang_up();
  stage_ = Stage::kHeaderAfterSasl;
  wire_.start_handshake_timeout();
}

Handled Connection::on_frame(const Frame& frame) {
  if ((stage_ == Stage::kOpening) != (frame.kind == Descriptor::kOpen))
    throw Condition(condition::kIllegalState, "the first frame must be an open, and no other may be");

  if (frame.kind == Descriptor::kOpen) {
    on_open(frame);
  } else if (frame.kind == Descriptor::kClose) {
    on_close();
  } else if (frame.channel >= peer_.limits().max_sessions) {
    throw Condition(condition::kFramingError, "channel {} is beyond limits.max_sessions, which is {}",
                    frame.channel, peer_.limits().max_sessions);
  } else if (frame.kind == Descriptor::kBegin) {
    on_begin(frame);
  } else if (const auto channel = channels_.find(frame.channel); channel == channels_.end()) {
    throw Condition(condition::kIllegalState, "channel {} has no session", frame.channel);
  } else if (frame.kind == Descriptor::kEnd) {
    on_end(channel->second, frame.channel);
  } else {
    return channel->second.on_frame(frame);
  }
  return Handled::kNow;
}

void Connection::on_open(const Frame& frame) {
  constexpr std::uint32_t kUnlimited = std::numeric_limits<std::uint32_t>::max();
  if (frame.channel != 0)
    throw Condition(condition::kFramingError, "the open came on channel {}", frame.channel);
  // Proton writes 0 for no limit.
  const std::uint32_t frame_limit = frame.number(opening::kMaxFrameSize);
  if (frame_limit != 0 && frame_limit < FrameWriter::kSmallestLimit)
    throw Condition(condition::kInvalidField, "max-frame-size is {}, and the least is {}", frame_limit,
                    FrameWriter::kSmallestLimit);
  out_.set_frame_limit(frame_limit == 0 ? kUnlimited : frame_limit);
  highest_channel_ = frame.number(opening::kChannelMax, kUnlimited);
  peer_.is_qpid_jms = lookup(frame.fields[opening::kProperties], "product").text() == "QpidJMS";

  try {
    const std::string id(frame.fields[opening::kContainerId].text());
    client_.open(id, id_claim_of(frame, peer_.is_qpid_jms && is_generated_id(id)));
  } catch (const Refused& refused) {
    const Condition error = refused.why() == Refused::Why::kConflict
                                ? Condition(condition::kInvalidField, "{}", refused.what())
                                      .with_info("invalid-field", encode::symbol("container-id"))
                                : Condition(refused);
    peer_.log_refusal("a connection", error);
    close_with(error);
    return hang_up();
  }
  send_open(true, asks_to_be_replaced(frame));
  wire_.start_heartbeats(Duration{frame.number(opening::kIdleTimeout)});
}

void Connection::send_open(bool admitted, bool replaceable) {
  const config::Limits& limits = peer_.limits();
  stage_ = Stage::kOpen;
  out_.send(0, Descriptor::kOpen, [&](ListWriter& fields) {
    // Cut, so that the open fits the smallest frame.
    fields.encoded(encode::string(shared_.name.substr(0, 200))).null();
    fields.number(static_cast<std::uint32_t>(limits.max_frame_size));
    fields.encoded(encode::ushort(static_cast<std::uint16_t>(limits.max_sessions - 1)));
    // Half of what we enforce, as the standard advises, so that a late heartbeat does no harm.
    const auto idle = static_cast<std::uint32_t>(limits.idle_timeout.count() / 2);
    (idle > 0 ? fields.number(idle) : fields.null()).null().null();
    if (admitted) {
      fields.encoded(
          encode::symbols({"ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS", kSoleConnection}));
      std::string properties = encode::symbol("product") + encode::string("Baton");
      if (replaceable) properties += encode::symbol(kEnforcementPolicy) + encode::uint(kCloseExisting);
      const std::string members = peer_.is_qpid_jms ? failover_server_list(shared_.other_members) : "";
      const bool lists =
          !members.empty() && members.size() + FrameWriter::kSmallestLimit <= out_.frame_limit();
      if (lists) properties += members;
      fields.null().encoded(encode::map(properties, 2 + (replaceable ? 2 : 0) + (lists ? 2 : 0)));
    } else {
      fields.null().null().encoded(
          encode::map(encode::symbol("amqp:connection-establishment-failed").append(encode::kTrue), 2));
    }
  });
}

void Connection::on_begin(const Frame& frame) {
  if (!frame.fields[beginning::kRemoteChannel].null())
    throw Condition(condition::kIllegalState, "a begin answers a session that the broker never began");
  if (frame.channel > highest_channel_)
    throw Condition(condition::kFramingError, "channel {} is above the client's own channel-max",
                    frame.channel);
  if (!channels_.try_emplace(frame.channel, peer_, frame).second)
    throw Condition(condition::kIllegalState, "channel {} already has a session", frame.channel);
}

void Connection::on_end(Channel& channel, std::uint16_t number) {
  channel.stop_links(session::Ending::kOrderly);
  client_.when_committed(wire_.answer_last([this, &channel, number] {
    channel.send_end();
    channels_.erase(number);
  }));
}

void Connection::on_close() {
  client_.leave(session::Ending::kOrderly);
  for (auto& [number, channel] : channels_) channel.stop_links(session::Ending::kOrderly);
  client_.when_committed(wire_.answer_last([this] {
    out_.send(0, Descriptor::kClose, [](ListWriter& /*fields*/) {});
    hang_up();
  }));
}

void Connection::disconnect(const Refused& cause) {
  if (cause.why() != Refused::Why::kConflict) return fail(Condition(cause));
  if (is_generated_id(client_.id())) return fail(Condition(condition::kForced, "the client has reconnected"));
  fail(Condition(cause).with_info("sole-connection-enforcement", encode::kTrue));
}

void Connection::fail(const Condition& error) {
  log::warning("Closing AMQP client {}: {}", client_.description(), error.description());
  close_with(error);
  hang_up();
}

void Connection::close_with(const Condition& error) {
  // A close must follow an open, even when the client's own open was at fault.
  if (stage_ == Stage::kOpening) send_open(false);
  if (stage_ == Stage::kOpen)
    out_.send(0, Descriptor::kClose, [&error](ListWriter& fields) { fields.encoded(error.encoded()); });
}

void Connection::step_down() {
  if (stage_ == Stage::kFinished) return;
  // A member that is not live never sends an open: some clients would come straight back to it.
  if (stage_ == Stage::kOpen)
    close_with(Condition(condition::kForced, "this member is no longer live: reconnect"));
  wire_.finish();
}

void Connection::hang_up() {
  if (std::exchange(stage_, Stage::kFinished) == Stage::kFinished) return;
  wire_.finish();
  client_.leave(session::Ending::kLost);
  for (auto& [number, channel] : channels_) channel.stop_links(session::Ending::kLost);
  on_finished_();
}

}  // namespace baton::amqp
