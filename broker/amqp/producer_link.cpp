#include "broker/amqp/producer_link.h"

#include <utility>

#include "broker/amqp/channel.h"
#include "broker/amqp/delivery_state.h"

namespace baton::amqp {

Link::Accepted ProducerLink::accept(const Frame& attach) {
  const Terminus target(Descriptor::kTarget, attach.fields[attach::kTarget]);
  const std::string made = target.dynamic() ? channel().dynamic_node(name(), target) : "";
  const std::string address = target.dynamic() ? made : std::string(target.address());
  is_relay_ = address.empty();
  producer_ =
      peer().client.produce(address, target.kind(), [this](const Refused& cause) { fail(Condition(cause)); });
  return {target.echo(made), peer().limits().max_message_size};
}

void ProducerLink::on_stop(session::Ending /*ending*/) {
  if (producer_) producer_->end();
}

void ProducerLink::on_piece(const Piece& piece, Incoming delivery) {
  if (piece.transaction) transaction_ = piece.transaction;
  if (!piece.last) return producer_->send(piece, {});

  // Two lambdas, because the common one is small enough to need no allocation.
  if (const auto transaction = std::exchange(transaction_, std::nullopt)) {
    producer_->send(piece, [this, delivery, transaction](const Refused* refused) {
      on_answer(delivery, refused, transaction);
    });
  } else {
    producer_->send(piece,
                    [this, delivery](const Refused* refused) { on_answer(delivery, refused, std::nullopt); });
  }
}

void ProducerLink::on_abort() {
  transaction_.reset();
  producer_->abort();
}

void ProducerLink::on_answer(Incoming delivery, const Refused* refused,
                             std::optional<session::TransactionId> transaction) {
  if (refused == nullptr) {
    const std::string accepted = encoded_outcome(Descriptor::kAccepted);
    return answer(delivery, transaction ? in_transaction(*transaction, accepted) : accepted);
  }
  if (transaction && !peer().client.transactions().is_open(*transaction)) transaction.reset();
  // The relay's link may be closed over one message, so the error must say which. A refusal always comes
  // before the next delivery begins.
  reject(
      delivery,
      is_relay_ ? Condition(*refused).with_info("delivery-tag", encode::binary(tag())) : Condition(*refused),
      transaction);
}

}  // namespace baton::amqp
