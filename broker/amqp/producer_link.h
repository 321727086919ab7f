#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/amqp/incoming_link.h"

namespace baton::amqp {

// Takes messages to one address, or as the anonymous relay to the address in each.
class ProducerLink final : public IncomingLink {
 public:
  using IncomingLink::IncomingLink;

  void attach(const Frame& frame) override;

 private:
  void on_message(Received received) override;
  [[nodiscard]] std::uint64_t room() override;

  void address(Message& message);
  void store(const Received& received, Message message);
  void refuse(const Received& received, const Condition& error);

  std::string address_;  // Empty for the relay.
  AddressKind kind_ = AddressKind::kAny;
  std::uint64_t producer_ = random_number();
  std::optional<std::uint64_t> largest_message_;
  std::optional<std::uint64_t> recent_size_;  // The largest message too, but it fades as smaller ones come.
  // Waits for its address's duplicate IDs, while the connection reads nothing.
  std::optional<std::pair<Received, Message>> waiting_;
};

}  // namespace baton::amqp
