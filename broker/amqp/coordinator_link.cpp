#include "broker/amqp/coordinator_link.h"

#include <utility>

#include "broker/amqp/delivery_state.h"
#include "broker/message/sections.h"

namespace baton::amqp {
namespace {

constexpr std::size_t kMaxRequestBytes = kKiB;
constexpr std::uint64_t kCoordinatorCredit = 256;

}  // namespace

Link::Accepted CoordinatorLink::accept(const Frame& attach) {
  const Value wanted = Items(attach.fields[attach::kTarget]).next();
  if (has_symbol(wanted, "amqp:distributed-transactions") && !has_symbol(wanted, "amqp:local-transactions"))
    throw Refused(Refused::Why::kUnsupported, "only local transactions are supported");
  const std::string capabilities =
      encode::symbols({"amqp:local-transactions", "amqp:multi-txns-per-ssn", "amqp:multi-ssns-per-txn"});
  return {encode::described(Descriptor::kCoordinator, encode::list({capabilities}))};
}

void CoordinatorLink::on_stop(session::Ending /*ending*/) {
  peer().client.transactions().roll_back_all_of(this);
}

bool CoordinatorLink::make_room(const Piece& /*piece*/) { return peer().client.transactions().make_room(); }

// A full disk or queue does not count here, because consumers must be able to commit.
std::uint64_t CoordinatorLink::room() { return unanswered_ < kCoordinatorCredit ? kCoordinatorCredit : 0; }

void CoordinatorLink::on_piece(const Piece& piece, Incoming delivery) {
  if (request_.size() + piece.bytes.size() > kMaxRequestBytes)
    return fail(Condition(condition::kMessageTooLarge, "a request to the coordinator has more than {} bytes",
                          kMaxRequestBytes));
  request_.append(piece.bytes);
  if (!piece.last) return;

  // The body is a value section around the request, which has a descriptor of its own.
  const std::string message = std::exchange(request_, {});
  const Value body = Sections(message).body;
  std::string_view inside = body.descriptor() == Descriptor::kValue ? body.undescribed() : std::string_view{};
  const Value request = Value::read(inside);
  try {
    if (request.descriptor() == Descriptor::kDeclare) return declare(delivery, request);
    if (request.descriptor() == Descriptor::kDischarge) return discharge(delivery, request);
    throw Refused(Refused::Why::kMalformed, "a coordinator takes only declare and discharge");
  } catch (const Refused& refused) {
    reject(delivery, Condition(refused));
  }
}

void CoordinatorLink::declare(Incoming delivery, const Value& request) {
  if (delivery.settled)
    return fail(Condition(condition::kIllegalState, "a declare came settled, so it cannot be answered"));
  if (!Items(request).next().null())
    throw Refused(Refused::Why::kUnsupported, "only local transactions are supported");
  auto declared = [this, delivery, id = peer().client.transactions().begin(this)] {
    answer(delivery, encode::described(Descriptor::kDeclared, encode::list({encoded_transaction_id(id)})));
  };
  // Clients send a declare right behind a discharge, and get the answers in that order.
  if (unanswered_ == 0) return declared();
  ++unanswered_;
  peer().client.when_confirmed(guard([this, declared] {
    --unanswered_;
    declared();
  }));
}

void CoordinatorLink::discharge(Incoming delivery, const Value& request) {
  const auto [encoded_id, roll_back] = fields_of<2>(request);
  const session::TransactionId id = transaction_id_of(encoded_id);
  session::Transactions& transactions = peer().client.transactions();
  if (roll_back.is_true()) {
    transactions.roll_back(id);
    return answer(delivery, encoded_outcome(Descriptor::kAccepted));
  }
  transactions.commit(
      id, guard([this, delivery](const Refused* refused) {
        --unanswered_;
        if (refused == nullptr) return answer(delivery, encoded_outcome(Descriptor::kAccepted));
        // Qpid JMS reports the standard condition as "in doubt", and any other as rolled back.
        const char* name = peer().is_qpid_jms ? condition::kPreconditionFailed : condition::kRolledBack;
        reject(delivery, Condition(name, "the transaction was rolled back: {}", refused->what()));
      }));
  ++unanswered_;
}

}  // namespace baton::amqp
