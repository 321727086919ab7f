#pragma once

#include <cstdint>

#include "broker/amqp/incoming_link.h"

namespace baton::amqp {

// Declares and discharges local transactions.
class CoordinatorLink final : public IncomingLink {
 public:
  using IncomingLink::IncomingLink;

  void attach(const Frame& frame) override;

 private:
  void on_message(Received received) override;
  // Consumers must be able to commit when the disk is full.
  [[nodiscard]] std::uint64_t room() override { return 256; }
  void on_stop(Ending ending) override;

  void declare(pn_delivery_t* delivery, const Value& request);
  void discharge(pn_delivery_t* delivery, const Value& request);

  std::uint64_t committing_ = 0;
};

}  // namespace baton::amqp
