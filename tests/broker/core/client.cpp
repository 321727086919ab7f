#include "tests/broker/core/client.h"

#include <utility>

#include "broker/core/text.h"
#include "broker/core/values.h"

namespace baton::test {

using core::Reader;
using core::Writer;

CoreMessage& CoreMessage::with(const std::string& name, const std::string& encoded_value) {
  properties[core::to_utf16(name)] = encoded_value;
  return *this;
}

CoreMessage& CoreMessage::with_text(const std::string& name, const std::string& text) {
  std::string value;
  Writer(value).i8(static_cast<std::int8_t>(core::ValueTag::kString)).simple_string(text);
  return with(name, value);
}

void CoreMessage::write_headers(Writer& out) const {
  const std::string utf16 = core::to_utf16(address);
  core::Headers{0, utf16, user_id, type, durable, expires_at_ms, timestamp_ms, priority}.write(out);
  out.flag(!properties.empty());
  if (!properties.empty()) out.count(properties.size());
  for (const auto& [name, value] : properties) out.bytes(name).raw(value);
}

std::int64_t CoreMessage::read_headers(Reader& in) {
  const core::Headers headers = core::Headers::read(in);
  address = core::to_utf8(headers.address);
  type = headers.type;
  user_id = headers.user_id;
  durable = headers.durable;
  expires_at_ms = headers.expires_at_ms;
  timestamp_ms = headers.timestamp_ms;
  priority = headers.priority;
  for (core::PropertyReader reader(in); reader.left() > 0;) {
    const core::Property property = reader.next();
    properties[std::string(property.name)] =
        property.encoded.substr(sizeof(std::int32_t) + property.name.size());
  }
  return headers.id;
}

int CoreFrame::code() const {
  if (type != Packet::kException && type != Packet::kXaResult) return 0;
  return Reader(std::string_view(fields).substr(type == Packet::kXaResult ? 1 : 0)).i32();
}

std::string CoreFrame::cause() const {
  if (type != Packet::kException) return "";
  return Reader(std::string_view(fields).substr(sizeof(std::int32_t))).string_or_null();
}

CoreDelivery CoreDelivery::of(const CoreFrame& frame) {
  CoreDelivery delivery;
  Reader in(frame.fields);
  if (frame.type == Packet::kDeliver) {
    delivery.message.body = in.take(in.i32() - core::kBodyOffset);
    delivery.id = delivery.message.read_headers(in);
  }
  delivery.consumer = in.i64();
  delivery.count = in.i32();
  if (frame.type == Packet::kDeliverLarge) {
    in.i64();
    delivery.id = delivery.message.read_headers(in);
  }
  if (!in.empty()) throw Error("a delivery has {} bytes too many", in.rest().size());
  return delivery;
}

CoreClient::CoreClient(Scheduler& loop, core::Server& server, std::string name) : name_(std::move(name)) {
  server.accept(std::make_unique<PipeEnd>(loop, pipe, name_), "ARTEMIS");
}

void CoreClient::write(Packet type, const CoreFields& fields) { write_on(channel, type, fields); }

void CoreClient::write_on(std::int64_t on_channel, Packet type, const CoreFields& fields) {
  std::string frame;
  core::put_packet(frame, type, on_channel, fields);
  pipe->write(frame);
}

std::deque<CoreFrame>& CoreClient::frames() {
  const std::string bytes = std::exchange(pipe->to_client, {});
  for (Reader all(bytes); !all.empty();) {
    Reader frame(all.bytes());
    frames_.push_back({Packet{frame.i8()}, frame.i64(), std::string(frame.rest())});
  }
  return frames_;
}

void CoreClient::subscribe_topology(std::int32_t version) {
  write_on(core::kPingChannel, Packet::kSubscribeTopology,
           [&](Writer& out) { out.flag(false).i32(version); });
}

void CoreClient::create_session(const SessionKind& kind) {
  write_on(core::kControlChannel, Packet::kCreateSession, [&](Writer& out) {
    out.string(name_ + std::to_string(channel)).i64(channel).i32(kind.version);
    out.flag(true).string(kind.user).flag(true).string(kind.password).i32(1024).flag(kind.xa);
    out.flag(!kind.xa && !kind.transacted).flag(!kind.xa && !kind.transacted);
    out.i32(kind.confirmation_window).flag(false).flag(false);
  });
}

void CoreClient::reattach(const std::string& client_name) {
  write_on(core::kControlChannel, Packet::kReattach,
           [&](Writer& out) { out.string(client_name + std::to_string(channel)).i32(-1); });
}

void CoreClient::create_queue(const std::string& address, const std::string& name, AddressKind kind,
                              bool temporary, const std::string& filter, std::int32_t max_consumers) {
  write(Packet::kCreateQueue, [&](Writer& out) {
    out.simple_string(address)
        .simple_string(name)
        .simple_string_or_null(filter)
        .flag(!temporary)
        .flag(temporary);
    out.flag(true).flag(false).i8(core::routing_of(kind)).i32(max_consumers).flag(false).nulls(15);
  });
}

void CoreClient::create_consumer(std::int64_t id, const std::string& queue, const std::string& filter,
                                 bool browse) {
  write(Packet::kCreateConsumer, [&](Writer& out) {
    out.i64(id).simple_string(queue).simple_string_or_null(filter).flag(browse).flag(true).i32(0);
  });
}

void CoreClient::give_credit(std::int64_t consumer, std::int32_t bytes) {
  write(Packet::kConsumerCredit, [&](Writer& out) { out.i64(consumer).i32(bytes); });
}

void CoreClient::force_delivery(std::int64_t consumer, std::int64_t sequence) {
  write(Packet::kForceDelivery, [&](Writer& out) { out.i64(consumer).i64(sequence); });
}

void CoreClient::acknowledge(const CoreDelivery& delivery, bool wants_reply, Packet type) {
  write(type, [&](Writer& out) { out.i64(delivery.consumer).i64(delivery.id).flag(wants_reply); });
}

void CoreClient::send(const CoreMessage& message, bool wants_reply, std::int64_t correlation) {
  write(Packet::kSend, [&](Writer& out) {
    message.write_headers(out.count(message.body.size() + core::kBodyOffset).raw(message.body));
    out.flag(wants_reply).i64(correlation);
  });
}

void CoreClient::send_large_head(const CoreMessage& message) {
  write(Packet::kSendLarge, [&](Writer& out) { message.write_headers(out); });
}

void CoreClient::send_chunk(std::string_view bytes, std::optional<std::int64_t> body_size,
                            std::int64_t correlation) {
  write(Packet::kSendChunk, [&](Writer& out) {
    out.bytes(bytes).flag(!body_size);
    if (body_size) out.i64(*body_size);
    out.flag(body_size.has_value()).i64(correlation);
  });
}

void CoreClient::ask_for_credit(const std::string& address, std::int32_t bytes) {
  write(Packet::kAskForCredit, [&](Writer& out) { out.i32(bytes).simple_string(address); });
}

void CoreClient::commit() {
  write(Packet::kCommit, [](Writer& out) { out.i64(-2); });
}

void CoreClient::roll_back(bool first_failed) {
  write(Packet::kRollBack, [&](Writer& out) { out.flag(first_failed); });
}

void CoreClient::xa(Packet type, const std::string& global_id, bool flag) {
  write(type, [&](Writer& out) { out.i32(1).bytes("b").bytes(global_id).flag(flag); });
}

core::Host host_on(Scheduler& loop, config::CoreSettings settings) {
  const auto in_a_later_turn = [&loop](Task work, Task done) {
    loop.post([work = std::move(work), done = std::move(done)] {
      work();
      done();
    });
  };
  return {std::move(settings), in_a_later_turn, [] { return DiskSpace{}; }};
}

}  // namespace baton::test
