#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "broker/core/headers.h"

namespace baton::core {

// An address as the queues know it.
struct Target {
  std::string address;
  AddressKind kind = AddressKind::kAny;  // Set if the client's name had a prefix that says so.
};
using Resolve = std::function<Target(std::string_view name)>;

// A Core message on its way to the AMQP sections in which it is stored. They are those that Artemis would
// give an AMQP consumer, and a remainder from which a Core consumer gets back what was sent.
class Incoming {
 public:
  // `properties` is at the message's properties. Throws Malformed or Refused.
  Incoming(const Headers& headers, Reader& properties, const Resolve& resolve, WallTime now);

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] bool compressed() const { return compressed_; }
  // Of a compressed body. A large message names it with its last chunk instead.
  [[nodiscard]] std::optional<std::int64_t> inflated_size() const { return inflated_size_; }

  // Takes the body, inflated. Any thread may call it.
  [[nodiscard]] std::string payload(std::string_view body) const;
  // The same for a streamed message.
  [[nodiscard]] std::string payload_without_body() const { return head(std::nullopt) + footer_; }

 private:
  class Converter;

  [[nodiscard]] std::string head(std::optional<std::string_view> kept_body) const;

  std::string address_;
  BodyType type_;
  AmqpBody former_ = AmqpBody::kUnknown;
  bool compressed_ = false;
  std::optional<std::int64_t> inflated_size_;

  // All of these are encoded.
  std::string header_;
  std::string remainder_;  // Its fields before the body.
  std::string middle_;     // The sections between the delivery annotations and the body.
  std::string footer_;
};

}  // namespace baton::core
