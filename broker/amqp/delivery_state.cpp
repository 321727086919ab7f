#include "broker/amqp/delivery_state.h"

#include "base/parse.h"

namespace baton::amqp {

DeliveryState::DeliveryState(const Value& state) {
  Value inner = state;
  if (state.descriptor() == Descriptor::kTransactionalState) {
    Items fields(state);
    transaction = transaction_id_of(fields.next());
    inner = fields.next();
  }
  switch (inner.descriptor()) {
    case Descriptor::kAccepted:
      outcome = queues::Outcome::kAccepted;
      break;
    case Descriptor::kRejected:
      outcome = queues::Outcome::kRejected;
      break;
    case Descriptor::kReleased:
      outcome = queues::Outcome::kReleased;
      break;
    case Descriptor::kModified: {
      const auto [failed, undeliverable] = fields_of<2>(inner);
      outcome = failed.is_true() ? queues::Outcome::kFailed : queues::Outcome::kReleased;
      undeliverable_here = undeliverable.is_true();
      break;
    }
    default:
      return;
  }
  kind = inner.descriptor();
}

session::TransactionId transaction_id_of(const Value& binary) {
  return session::TransactionId{parse_number(binary.text()).value_or(0)};
}

std::string encoded_transaction_id(session::TransactionId id) {
  return encode::binary(std::to_string(static_cast<std::uint64_t>(id)));
}

std::string encoded_outcome(Descriptor kind) { return {'\0', '\x53', static_cast<char>(kind), '\x45'}; }

std::string encoded_rejection(const Condition& error) {
  return encode::described(Descriptor::kRejected, encode::list({error.encoded()}));
}

std::string in_transaction(session::TransactionId id, std::string_view outcome) {
  const std::string encoded_id = encoded_transaction_id(id);
  return encode::described(Descriptor::kTransactionalState, outcome.empty()
                                                                ? encode::list({encoded_id})
                                                                : encode::list({encoded_id, outcome}));
}

}  // namespace baton::amqp
