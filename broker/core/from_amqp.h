#pragma once

#include <cstdint>
#include <string_view>

#include "broker/core/bodies.h"
#include "broker/message/message.h"

namespace baton::core {

// What a delivery adds to a stored message.
struct Outgoing {
  const Message& message;
  const CoreBody& body;
  std::int64_t id = 0;
  std::string_view queue_address;  // A dead, moved or diverted message shows this in place of the address
                                   // that it was sent to.
  bool large = false;
  AddressKind queue_kind = AddressKind::kQueue;

  [[nodiscard]] std::uint64_t body_size() const {
    return message.parts ? message.parts->body_bytes : body.bytes.size();
  }
};

// Writes the headers and the properties: of a Core message those that it came with, and of an AMQP message
// those that Artemis would make.
void write_headers(Writer& out, const Outgoing& outgoing);

// An address as a Core client knows it, which has chosen its temporary addresses' names itself.
std::string_view shown_address(std::string_view address);

}  // namespace baton::core
