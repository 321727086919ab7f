#include "tests/faults/core_turns.h"

#include "base/parse.h"
#include "tests/faults/bodies.h"

namespace baton::faults::core {
namespace {

// Returns whether there was anything to consume.
bool consume_with_receipt(Actor& actor, CoreClient& client, const std::string& queue, TransactionId id) {
  const auto bodies = client.call({"receive", queue});
  for (const std::string& body : bodies) actor.note_delivery(body, {.queue = queue, .transaction = id});
  const MessageId receipt = actor.new_messages(1, {.queue = "receipts", .transaction = id}).front();
  client.call({"send", "receipts", body_of(receipt)});
  return !bodies.empty();
}

}  // namespace

bool resend(Actor& actor, CoreClient& client, const std::string& queue) {
  for (const MessageId& id : actor.messages_to_resend(2, {queue})) {
    client.call({"send", queue, body_of(id), duplicate_id_of(id)});
    actor.note_send(id, Fate::kDone);
  }
  return true;
}

bool consume_in_transaction(Actor& actor, CoreClient& client, const std::string& queue) {
  const TransactionId id = actor.new_transaction();
  const bool consumed = consume_with_receipt(actor, client, queue, id);
  if (Actor::is_to_roll_back(id)) {
    client.call({"roll back"});
    return false;
  }
  actor.note_transaction(id, Fate::kInDoubt);
  client.call({"commit"});
  actor.note_transaction(id, Fate::kDone);
  return consumed;
}

bool consume_in_two_phases(Actor& actor, CoreClient& client, const std::string& queue) {
  decide_prepared(actor, client);
  const TransactionId id = actor.new_transaction();
  client.call({"xa start", std::to_string(id)});
  const bool consumed = consume_with_receipt(actor, client, queue, id);
  client.call({"xa prepare", std::to_string(id)});
  // It is never in doubt: once the prepare is answered, the broker must be able to commit.
  if (!Actor::is_to_roll_back(id)) actor.note_transaction(id, Fate::kDone);
  return consumed;
}

bool decide_prepared(const Actor& actor, CoreClient& client) {
  const auto prepared = client.call({"xa recover"});
  for (const std::string& id : prepared)
    client.call({actor.has_committed(parse_number(id).value()) ? "xa commit" : "xa roll back", id});
  return prepared.empty();
}

}  // namespace baton::faults::core
