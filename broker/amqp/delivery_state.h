#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "broker/amqp/condition.h"
#include "broker/message/codec.h"
#include "broker/queues/consumer.h"
#include "broker/session/transactions.h"

// The states that transfers and dispositions carry, and the transaction IDs inside them.
namespace baton::amqp {

struct DeliveryState {
  explicit DeliveryState(const Value& state);

  std::optional<session::TransactionId> transaction;
  std::optional<queues::Outcome> outcome;  // Empty for a state that decides nothing yet.
  Descriptor kind = Descriptor::kUnknown;  // Of the outcome.
  bool undeliverable_here = false;
};

// An ID that we never gave out reads as one that is not open.
session::TransactionId transaction_id_of(const Value& binary);
std::string encoded_transaction_id(session::TransactionId id);

// An outcome without fields.
std::string encoded_outcome(Descriptor kind);
std::string encoded_rejection(const Condition& error);
// `outcome` may be empty.
std::string in_transaction(session::TransactionId id, std::string_view outcome);

}  // namespace baton::amqp
