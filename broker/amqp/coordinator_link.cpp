#include "broker/amqp/coordinator_link.h"

#include <proton/link.h>
#include <proton/terminus.h>

#include <utility>

#include "broker/message/sections.h"

namespace baton::amqp {

void CoordinatorLink::attach(const Frame& frame) {
  const Value wanted = Items(frame.fields[attach::kTarget]).next();
  if (has_symbol(wanted, "amqp:distributed-transactions") && !has_symbol(wanted, "amqp:local-transactions"))
    throw Refused(Refused::Why::kUnsupported, "only local transactions are supported");
  pn_terminus_t* target = pn_link_target(link());
  pn_terminus_set_type(target, PN_COORDINATOR);
  assign(pn_terminus_capabilities(target),
         encode::symbols({"amqp:local-transactions", "amqp:multi-txns-per-ssn", "amqp:multi-ssns-per-txn"}));
}

void CoordinatorLink::on_message(Received received) {
  // The body is a value section around the request, which has a descriptor of its own.
  const Value body = Sections(received.payload).body;
  std::string_view inside = body.descriptor() == Descriptor::kValue ? body.undescribed() : std::string_view{};
  const Value request = Value::read(inside);
  if (request.descriptor() == Descriptor::kDeclare) {
    declare(received.delivery, request);
  } else if (request.descriptor() == Descriptor::kDischarge) {
    discharge(received.delivery, request);
  } else {
    reject(received.delivery,
           Condition(condition::kDecodeError, "a coordinator takes only declare and discharge"));
  }
}

void CoordinatorLink::declare(pn_delivery_t* delivery, const Value& request) {
  if (!Items(request).next().null())
    return reject(delivery, Condition(condition::kNotImplemented, "only local transactions are supported"));
  try {
    const std::string id = client().transactions.declare(this, client().container_id);
    auto declared = [this, delivery, id] {
      answer(delivery, Descriptor::kDeclared, encode::list({encode::binary(id)}));
    };
    // Clients send a declare right behind a discharge, and get the answers in that order.
    committing_ == 0 ? declared() : client().queues.when_confirmed(guard(std::move(declared)));
  } catch (const Refused& refused) {
    reject(delivery, Condition(refused));
  }
}

void CoordinatorLink::discharge(pn_delivery_t* delivery, const Value& request) {
  const auto [id, fail] = fields_of<2>(request);
  Transactions& transactions = client().transactions;
  if (transactions.find(id.text()) == nullptr)
    return reject(delivery, Condition(condition::kUnknownTransaction, "that transaction is not open"));
  if (fail.is_true()) {
    transactions.roll_back(id.text());
    return answer(delivery, Descriptor::kAccepted);
  }
  ++committing_;
  transactions.commit(
      id.text(), guard([this, delivery](const Refused* refused) {
        --committing_;
        if (refused == nullptr) return answer(delivery, Descriptor::kAccepted);
        // Qpid JMS reports the standard condition as "in doubt", and any other as rolled back.
        const char* name = client().qpid_jms ? condition::kPreconditionFailed : condition::kRolledBack;
        reject(delivery, Condition(name, "the transaction was rolled back: {}", refused->what()));
      }));
}

void CoordinatorLink::on_stop(Ending ending) {
  IncomingLink::on_stop(ending);
  client().transactions.roll_back_all_of(this);
}

}  // namespace baton::amqp
