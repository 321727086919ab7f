#include "broker/amqp/engine.h"

#include <proton/codec.h>
#include <proton/condition.h>
#include <proton/logger.h>
#include <proton/transport.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/log.h"

namespace baton::amqp {
namespace {

// Proton would keep a decoded copy of a state with each delivery that the frame names. Links read it from the
// frame instead.
std::optional<std::string> without_state(const Frame& frame) {
  const bool transfers = frame.kind == Descriptor::kTransfer;
  if (!transfers && frame.kind != Descriptor::kDisposition) return std::nullopt;
  const std::size_t state = transfers ? std::size_t{transfer::kState} : std::size_t{disposition::kState};
  if (Items(frame.fields.at(state)).left() == 0) return std::nullopt;
  const std::size_t count = transfers ? transfer::kAborted + 1 : state;
  std::string fields;
  for (std::size_t i = 0; i < count; ++i) fields += i == state ? encode::kNull : frame.fields.at(i).encoded();
  return encode::described(frame.kind, encode::list(fields, static_cast<std::uint32_t>(count)));
}

}  // namespace

Engine::Engine(const config::Limits& limits) {
  if (pn_connection_driver_init(&driver_, nullptr, nullptr) != 0) throw std::bad_alloc();
  pn_transport_t* transport = driver_.transport;
  // Left alone, Proton writes its remarks on a client's frames straight to standard error.
  pn_logger_set_log_sink(
      pn_transport_logger(transport),
      [](intptr_t, pn_log_subsystem_t, pn_log_level_t, const char* text) { log::debug("Proton: {}", text); },
      0);
  pn_transport_set_max_frame(transport, static_cast<std::uint32_t>(limits.max_frame_size));
  pn_transport_set_channel_max(transport, static_cast<std::uint16_t>(limits.max_sessions - 1));
  // Proton only advertises half of this. It is never ticked: the connection keeps the time itself.
  pn_transport_set_idle_timeout(
      transport, static_cast<pn_millis_t>(std::min<Duration>(limits.idle_timeout, 24h).count()));
  discard_events();
  push_bytes(kAmqpHeader);
}

Engine::~Engine() { pn_connection_driver_destroy(&driver_); }

void Engine::push(const Frame& frame) {
  flow_control_.on_client_frame(frame);
  const auto lighter = without_state(frame);
  frame_.clear();
  put_frame(frame_, FrameType::kAmqp, frame.channel,
            lighter ? std::string_view(*lighter) : frame.performative);
  // Proton counts credit in an int, and would take "as much as you like" for a debt.
  if (frame.kind == Descriptor::kFlow && frame.number(flow::kLinkCredit) >= 0x40000000) {
    const std::string_view credit = frame.fields[flow::kLinkCredit].data();
    frame_[frame_.size() - (frame.performative.end() - credit.begin())] = 0x3f;
  }
  push_bytes(frame_);
}

void Engine::push_credit_up_to(const Frame& flow, std::uint32_t delivery_count) {
  std::string fields;
  for (std::size_t i = 0; i <= flow::kHandle; ++i) fields += flow.fields.at(i).encoded();
  fields += encode::uint(delivery_count) + encode::uint(0);
  fields.append(encode::kNull).append(flow.fields[flow::kDrain].encoded());
  frame_.clear();
  put_frame(frame_, FrameType::kAmqp, flow.channel,
            encode::described(Descriptor::kFlow, encode::list(fields, flow::kDrain + 1)));
  push_bytes(frame_);
  discard_events();
}

void Engine::push_bytes(std::string_view bytes) {
  while (!bytes.empty()) {
    const pn_rwbytes_t buffer = pn_connection_driver_read_buffer(&driver_);
    const std::size_t size = std::min(buffer.size, bytes.size());
    if (size == 0) return;
    std::memcpy(buffer.start, bytes.data(), size);
    pn_connection_driver_read_done(&driver_, size);
    bytes.remove_prefix(size);
  }
}

void Engine::discard_events() {
  while (next_event() != nullptr) {
  }
}

std::optional<Condition> Engine::failure() const {
  pn_condition_t* error = pn_transport_condition(driver_.transport);
  if (!pn_condition_is_set(error)) return std::nullopt;
  const char* description = pn_condition_get_description(error);
  return Condition(pn_condition_get_name(error), "{}", description != nullptr ? description : "");
}

void Engine::collect(std::string& out) {
  const std::size_t start = out.size();
  for (pn_bytes_t bytes = pn_connection_driver_write_buffer(&driver_); bytes.size > 0;) {
    out.append(bytes.start, bytes.size);
    bytes = pn_connection_driver_write_done(&driver_, bytes.size);
  }
  flow_control_.on_collected(std::string_view(out).substr(start));
}

void assign(pn_data_t* data, std::string_view encoded) {
  pn_data_clear(data);
  pn_data_decode(data, encoded.data(), encoded.size());
}

void assign(pn_condition_t* target, const Condition& error) {
  pn_condition_set_name(target, error.name());
  pn_condition_set_description(target, error.description().c_str());
}

}  // namespace baton::amqp
