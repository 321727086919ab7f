#include "tests/broker/amqp/peer.h"

#include <algorithm>
#include <utility>

#include "broker/message/payload.h"
#include "broker/message/sections.h"

namespace baton::test {

AmqpRig::AmqpRig(config::BrokerSettings broker_settings, bool require_backup)
    : QueueRig(std::move(broker_settings), compile_selector, require_backup) {
  clients.emplace(loop, queues(), settings.limits);
  server.emplace(*clients, access, "broker");
}

void AmqpRig::take_over() {
  server.reset();
  clients.reset();
  restart();
  clients.emplace(loop, queues(), settings.limits);
  server.emplace(*clients, access, "broker");
}

std::string composite(Descriptor descriptor, const Fields& fields) {
  std::string items;
  for (const std::string& field : fields) items.append(field.empty() ? encode::kNull : field);
  return encode::described(descriptor, encode::list(items, static_cast<std::uint32_t>(fields.size())));
}

std::string target(const std::string& address, const std::vector<std::string_view>& capabilities) {
  return composite(Descriptor::kTarget, {address.empty() ? "" : encode::string(address), "", "", "", "", "",
                                         capabilities.empty() ? "" : encode::symbols(capabilities)});
}

std::string source(const std::string& address, const std::map<std::size_t, std::string>& others) {
  Fields fields(11);
  if (!address.empty()) fields[0] = encode::string(address);
  for (const auto& [place, value] : others) fields.at(place) = value;
  return composite(Descriptor::kSource, fields);
}

std::string text_body(const std::string& text) {
  return encode::described(Descriptor::kValue, encode::string(text));
}

std::string accepted_state() { return composite(Descriptor::kAccepted); }

std::uint64_t delivery_count(const std::string& payload) {
  return amqp::fields_of<5>(amqp::Sections(payload).header)[4].unsigned_number().value_or(0);
}

std::string boolean(bool value) { return {value ? '\x41' : '\x42'}; }

amqp::Value Seen::field(std::size_t place) const {
  std::string_view bytes = body;
  return amqp::fields_of<14>(amqp::Value::read(bytes)).at(place);
}

std::string Seen::payload() const {
  std::string_view bytes = body;
  amqp::Value::read(bytes);
  return std::string(bytes);
}

std::string Seen::condition() const {
  const amqp::Value error = kind == Descriptor::kDisposition ? amqp::Items(field(4)).next()
                                                             : field(kind == Descriptor::kDetach ? 2 : 0);
  return std::string(amqp::Items(error).next().text());
}

Peer::Peer(AmqpRig& rig, const std::string& container_id, const std::string& host)
    : rig_(rig), pipe_(std::make_shared<Pipe>()) {
  rig.server->accept(std::make_unique<PipeEnd>(rig.loop, pipe_, host));
  if (container_id.empty()) return;
  write(amqp::kAmqpHeader);
  send(Descriptor::kOpen, {encode::string(container_id)});
  begin();
  expect(Descriptor::kOpen);
}

void Peer::write(std::string_view bytes) { pipe_->write(bytes); }

void Peer::send(Descriptor kind, const Fields& fields, std::string_view payload, std::uint16_t channel) {
  std::string frame;
  const auto type = kind >= Descriptor::kSaslMechanisms ? amqp::FrameType::kSasl : amqp::FrameType::kAmqp;
  amqp::put_frame(frame, type, channel, composite(kind, fields).append(payload));
  write(frame);
}

void Peer::disconnect() { pipe_->hang_up(); }
void Peer::set_reading(bool reading) { pipe_->set_reading(reading); }
std::size_t Peer::unread() const { return pipe_->queued.size(); }
bool Peer::closed() const { return pipe_->closed; }

std::deque<Seen>& Peer::frames() {
  const std::string bytes = std::exchange(pipe_->to_client, {});
  for (std::string_view rest = bytes; !rest.empty();) {
    const bool header = rest.starts_with("AMQP");
    const std::string_view frame = rest.substr(0, header ? 8 : ByteReader(rest).fixed<std::uint32_t>());
    rest.remove_prefix(frame.size());
    if (header) {
      headers.append(frame);
      continue;
    }
    std::string_view body = frame.substr(8);
    Seen& seen = frames_.emplace_back(
        Seen{.channel = ByteReader(frame.substr(6)).fixed<std::uint16_t>(), .body = std::string(body)});
    if (body.empty()) continue;
    const amqp::Value performative = amqp::Value::read(body);
    if (int budget = 1000; !performative.well_formed(budget))
      throw Error("the broker sent a malformed frame");
    seen.kind = performative.descriptor();
    if (seen.kind != Descriptor::kTransfer) continue;
    ++transfers_seen_;
    if (!seen.field(amqp::transfer::kMore).is_true())
      ++deliveries_seen_[seen.field(0).unsigned_number().value()];
  }
  return frames_;
}

std::size_t Peer::count(Descriptor kind) { return std::ranges::count(frames(), kind, &Seen::kind); }

Seen Peer::expect(Descriptor kind) {
  const auto find = [&] { return std::ranges::find(frames(), kind, &Seen::kind); };
  rig_.wait_for([&] {
    const auto found = find();
    return found != frames_.end() || closed();
  });
  const auto found = find();
  if (found == frames_.end())
    throw Error("the broker hung up before frame {:#x}: {}", static_cast<std::uint64_t>(kind),
                frames_.empty() ? "" : frames_.back().body);
  Seen seen = std::move(*found);
  frames_.erase(found);
  return seen;
}

std::string Peer::closing_condition() {
  rig_.wait_for([this] { return closed(); });
  return expect(Descriptor::kClose).condition();
}

void Peer::begin(std::uint16_t channel, std::uint32_t window) {
  send(Descriptor::kBegin, {"", encode::uint(0), encode::uint(window), encode::uint(window)}, {}, channel);
}

Seen Peer::attach_sender(std::uint32_t handle, const std::string& encoded_target) {
  send(Descriptor::kAttach, {encode::string("s" + std::to_string(handle)), encode::uint(handle),
                             boolean(false), "", "", source(""), encoded_target, "", "", encode::uint(0)});
  return expect(Descriptor::kAttach);
}

Seen Peer::attach_receiver(std::uint32_t handle, const std::string& encoded_source, const std::string& name,
                           bool presettled) {
  deliveries_seen_[handle] = 0;
  send(Descriptor::kAttach,
       {encode::string(name.empty() ? "r" + std::to_string(handle) : name), encode::uint(handle),
        boolean(true), encode::ubyte(presettled ? 1 : 0), "", encoded_source, target("")});
  return expect(Descriptor::kAttach);
}

Seen Peer::detach(std::uint32_t handle, bool closed) {
  send(Descriptor::kDetach, {encode::uint(handle), boolean(closed)});
  return expect(Descriptor::kDetach);
}

void Peer::flow(std::uint32_t handle, std::uint32_t credit, bool drain) {
  frames();
  send(Descriptor::kFlow, {encode::uint(transfers_seen_), encode::uint(incoming_window), encode::uint(0),
                           encode::uint(1'000'000), encode::uint(handle),
                           encode::uint(deliveries_seen_[handle]), encode::uint(credit), "", boolean(drain)});
}

std::uint32_t Peer::transfer(std::uint32_t handle, std::string_view payload, const std::string& state) {
  constexpr std::size_t kPiece = 60'000;
  for (bool first = true; first || !payload.empty(); first = false) {
    const std::string_view piece = payload.substr(0, kPiece);
    payload.remove_prefix(piece.size());
    send(Descriptor::kTransfer,
         {encode::uint(handle), first ? encode::uint(next_delivery) : "", encode::binary("t"), "", "",
          boolean(!payload.empty()), "", first ? state : ""},
         piece);
  }
  return next_delivery++;
}

Seen Peer::call(std::uint32_t handle, std::string_view payload, const std::string& state) {
  transfer(handle, payload, state);
  return expect(Descriptor::kDisposition);
}

std::pair<std::uint32_t, std::string> Peer::receive() {
  std::string payload;
  for (;;) {
    const Seen seen = expect(Descriptor::kTransfer);
    payload += seen.payload();
    if (!seen.field(amqp::transfer::kMore).is_true())
      return {seen.field(amqp::transfer::kDeliveryId).unsigned_number().value(), payload};
  }
}

void Peer::dispose(std::uint32_t delivery, const std::string& state, bool settled) {
  send(Descriptor::kDisposition, {boolean(true), encode::uint(delivery), "", boolean(settled), state});
}

}  // namespace baton::test
