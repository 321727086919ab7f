#include "tests/faults/amqp_turns.h"

#include <algorithm>

#include "tests/faults/bodies.h"
#include "tests/faults/queues.h"

namespace baton::faults::amqp {
namespace {

constexpr std::size_t kFetchedPerTurn = 50;
constexpr std::uint64_t kLastValueKeys = 500;

std::vector<client::Message> messages_for(const std::vector<MessageId>& ids, bool with_duplicate_id = false) {
  std::vector<client::Message> messages;
  for (const MessageId& id : ids) {
    // Only bytes are streamed.
    auto& message =
        messages.emplace_back(client::Message{.body = body_of(id), .text = id.producer != kFreighter});
    if (with_duplicate_id) message.properties[client::kDuplicateId] = duplicate_id_of(id);
  }
  return messages;
}

Fate fate_of(const client::Result& result) {
  if (result.outcome == client::Outcome::kInDoubt) return Fate::kInDoubt;
  return result.accepted() ? Fate::kDone : Fate::kRefused;
}

bool note_results(Actor& actor, const std::vector<MessageId>& ids,
                  const std::vector<client::Result>& results) {
  for (std::size_t index = 0; index < results.size(); ++index)
    actor.note_send(ids[index], fate_of(results[index]));
  return std::ranges::all_of(results, &client::Result::accepted);
}

bool end_transaction(Actor& actor, Client& client, const client::Transaction& transaction, TransactionId id) {
  if (Actor::is_to_roll_back(id)) {
    client.roll_back(transaction);
    return false;
  }
  const Fate fate = fate_of(client.commit(transaction));
  actor.note_transaction(id, fate);
  return fate == Fate::kDone;
}

}  // namespace

bool send_once(Actor& actor, Client& client, const std::string& queue) {
  client.connect();
  const auto ids = actor.new_messages(4, {queue});
  return note_results(actor, ids, client.send_all(queue, messages_for(ids)));
}

bool resend(Actor& actor, Client& client, const std::string& queue, std::size_t count) {
  client.connect();
  const auto ids = actor.messages_to_resend(count, {queue});
  return note_results(actor, ids, client.send_all(queue, messages_for(ids, true)));
}

bool resend_last_value(Actor& actor, Client& client) {
  const auto key_of = [](std::uint64_t number) { return std::to_string(number * number % kLastValueKeys); };
  client.connect();
  const auto ids =
      actor.messages_to_resend(1, {.queue = kLastValueQueue, .last_value_key = key_of(actor.next_number())});
  auto messages = messages_for(ids, true);
  messages.front().properties[kLastValueProperty] = key_of(ids.front().number);
  return note_results(actor, ids, client.send_all(kLastValueQueue, messages));
}

bool send_in_transaction(Actor& actor, Client& client) {
  const client::Transaction transaction = client.declare();
  const TransactionId id = actor.new_transaction();
  for (const char* queue : {"orders", "kept", "events"})
    client.send_all(queue, messages_for(actor.new_messages(2, {.queue = queue, .transaction = id})),
                    &transaction);
  return end_transaction(actor, client, transaction, id);
}

bool consume(Actor& actor, Client& client, const std::string& queue) {
  const auto deliveries = client.fetch(queue, kFetchedPerTurn, 100ms);
  for (const client::Delivery& delivery : deliveries) {
    actor.note_delivery(delivery.message.body, {.queue = queue});
    Client::settle(delivery, client::Disposition::kAccept);
  }
  return !deliveries.empty();
}

bool consume_in_transaction(Actor& actor, Client& client, const std::string& queue) {
  const auto deliveries = client.fetch(queue, kFetchedPerTurn, 100ms);
  if (deliveries.empty()) return false;
  const TransactionId id = actor.new_transaction();
  for (const client::Delivery& delivery : deliveries)
    actor.note_delivery(delivery.message.body, {.queue = queue, .transaction = id});

  const client::Transaction transaction = client.declare();
  for (const client::Delivery& delivery : deliveries)
    Client::settle(delivery, client::Disposition::kAccept, &transaction);
  client.send_all("receipts", messages_for(actor.new_messages(1, {.queue = "receipts", .transaction = id})),
                  &transaction);
  return end_transaction(actor, client, transaction, id);
}

}  // namespace baton::faults::amqp
