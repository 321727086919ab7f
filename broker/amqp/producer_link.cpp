#include "broker/amqp/producer_link.h"

#include <proton/link.h>

#include <algorithm>
#include <utility>

#include "broker/amqp/terminus.h"
#include "broker/message/address.h"
#include "broker/message/payload.h"

namespace baton::amqp {
namespace {

std::string transactional_state(const std::string& id, Descriptor outcome, const std::string& fields) {
  return encode::list({encode::binary(id), encode::described(outcome, fields)});
}

}  // namespace

void ProducerLink::attach(const Frame& frame) {
  const Terminus target(frame.fields[attach::kTarget]);
  target.echo(pn_link_target(link()), pn_link_remote_target(link()));
  pn_link_set_max_message_size(link(), client().limits.max_message_size);
  address_ = target.dynamic() ? create_temporary(target, pn_link_target(link())) : target.address();
  if (address_.empty()) return;
  require_right(config::Right::kSend, address_);
  // A transacted responder whose requester has left would roll back, and get the request again and again.
  const bool transacted_reply = is_temporary(address_) && client().transactions.any_open();
  kind_ =
      transacted_reply ? target.kind() : client().queues.publishing().open_address(address_, target.kind());
}

std::uint64_t ProducerLink::room() {
  const std::uint64_t limit = client().limits.max_message_size;
  return std::min(
      client().queues.publishing().room(address_, kind_, largest_message_.value_or(limit)),
      client().queues.publishing().disk_credit(producer_, address_, kind_, recent_size_.value_or(limit)));
}

void ProducerLink::address(Message& message) {
  if (!address_.empty()) {
    message.address = address_;
    message.kind = kind_;
    return;
  }
  if (message.address.empty())
    throw Refused(Refused::Why::kInvalid, "the link has no address, so the message needs a `to`");
  client().check_right(config::Right::kSend, message.address);
  // The relay's credit is for all addresses, so it cannot be withheld for one.
  if (client().queues.publishing().room(message.address, message.kind, message.payload.size()) == 0)
    throw Refused(Refused::Why::kLimit, "'{}' is full", message.address);
}

void ProducerLink::on_message(Received received) {
  largest_message_ = std::max<std::uint64_t>(largest_message_.value_or(0), received.payload.size());
  recent_size_ = std::max<std::uint64_t>(recent_size_.value_or(0) * 63 / 64, received.payload.size());
  Message message;
  bool parsed = false;
  try {
    message = parse_message(std::move(received.payload), client().loop.wall_time());
    parsed = true;
    address(message);
  } catch (const Refused& refused) {
    const bool malformed = !parsed && refused.why() == Refused::Why::kInvalid;
    return refuse(received,
                  malformed ? Condition(condition::kDecodeError, "{}", refused.what()) : Condition(refused));
  }
  message.producer = producer_;

  const auto resume = [this] {
    store(waiting_->first, std::move(waiting_->second));
    waiting_.reset();
    client().wire.release_input();
  };
  if (message.duplicate_id.empty() || client().queues.publishing().prepare(message, guard(resume)))
    return store(received, std::move(message));
  waiting_.emplace(std::move(received), std::move(message));
  client().wire.hold_input();
}

void ProducerLink::store(const Received& received, Message message) {
  pn_delivery_t* delivery = received.delivery;
  try {
    if (!received.transaction_id) {
      client().queues.publishing().publish(std::move(message), client().container_id, guard([this, delivery] {
                                             answer(delivery, Descriptor::kAccepted);
                                           }));
    } else if (auto* transaction = client().transactions.find(*received.transaction_id)) {
      client().transactions.add(*transaction, std::move(message));
      answer(delivery, Descriptor::kTransactionalState,
             transactional_state(*received.transaction_id, Descriptor::kAccepted, encode::list({})));
    } else {
      reject(delivery, Condition(condition::kUnknownTransaction, "the message's transaction is not open"));
    }
  } catch (const Refused& refused) {
    refuse(received, Condition(refused));
  }
}

void ProducerLink::refuse(const Received& received, const Condition& error) {
  if (!doom(received, error.what())) return reject(received.delivery, error);
  const std::string cause = encode::described(
      Descriptor::kError, encode::list({encode::symbol(error.name()), encode::string(error.description())}));
  answer(received.delivery, Descriptor::kTransactionalState,
         transactional_state(*received.transaction_id, Descriptor::kRejected, encode::list({cause})));
}

}  // namespace baton::amqp
