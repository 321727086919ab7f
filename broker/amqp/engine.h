#pragma once

#include <proton/codec.h>
#include <proton/connection_driver.h>
#include <proton/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "broker/amqp/condition.h"
#include "broker/amqp/flow_control.h"
#include "broker/amqp/frame.h"
#include "config/broker_settings.h"

namespace baton::amqp {

// Proton's connection driver, from the AMQP header on. It gets one screened frame at a time, and no payloads:
// those would be copied twice, and stay in its buffers.
class Engine {
 public:
  explicit Engine(const config::Limits& limits);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  [[nodiscard]] pn_connection_t* connection() const { return driver_.connection; }
  FlowControl& flow_control() { return flow_control_; }
  [[nodiscard]] std::size_t promised_bytes() const { return flow_control_.promised_bytes(); }

  void push(const Frame& frame);
  // Follows the client's `flow` with one that leaves the link no credit beyond `delivery_count`, and discards
  // the events of both.
  void push_credit_up_to(const Frame& flow, std::uint32_t delivery_count);
  // Null when there is none. It lasts until the next call.
  pn_event_t* next_event() { return pn_connection_driver_next_event(&driver_); }
  void discard_events();
  // What Proton found wrong. It has then written a close, and reads no more.
  [[nodiscard]] std::optional<Condition> failure() const;

  // Appends the whole frames that Proton has to send.
  void collect(std::string& out);

 private:
  void push_bytes(std::string_view bytes);

  pn_connection_driver_t driver_{};
  FlowControl flow_control_;
  std::string frame_;
};

// Replaces what `data` holds by one encoded value.
void assign(pn_data_t* data, std::string_view encoded);
void assign(pn_condition_t* target, const Condition& error);

}  // namespace baton::amqp
