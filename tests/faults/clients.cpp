#include "tests/faults/clients.h"

#include <algorithm>

#include "base/error.h"
#include "base/parse.h"
#include "tests/support/wait.h"
#include "tests/support/workload.h"

namespace baton::faults {
namespace {

constexpr std::size_t kMessagesPerTurn = 4;
constexpr std::size_t kFetchedPerTurn = 50;
constexpr Duration kPauseBetweenTurns = 20ms;
// A client leaves a frozen member after this long.
constexpr Duration kClientIdleTimeout = 1500ms;

// The filling depends on the ID, so that damage shows. A few messages span several frames.
std::string body_of(const MessageId& id) {
  const std::size_t size = id.number % 1000 == 999 ? 200'000 : id.number % 200;
  return fmt::format("{}:{}:{}", id.producer, id.number,
                     std::string(size, static_cast<char>('a' + id.number % 26)));
}

// A damaged body gives an ID that nobody sent.
MessageId id_of(const std::string& body) {
  const auto parts = split(body, ':');
  if (parts.size() >= 2) {
    MessageId id{parts[0], parse_number(parts[1]).value_or(0)};
    if (body == body_of(id)) return id;
  }
  return {"damaged " + body.substr(0, 40)};
}

std::vector<client::Message> messages_for(const std::vector<MessageId>& ids, bool with_duplicate_id = false) {
  std::vector<client::Message> messages;
  for (const MessageId& id : ids) {
    auto& message = messages.emplace_back(client::Message{.body = body_of(id)});
    if (with_duplicate_id)
      message.properties[client::kDuplicateId] = fmt::format("{}:{}", id.producer, id.number);
  }
  return messages;
}

Fate fate_of(const client::Result& result) {
  if (result.outcome == client::Outcome::kInDoubt) return Fate::kInDoubt;
  return result.accepted() ? Fate::kDone : Fate::kRefused;
}

// Browses, and starts again if a failback gets in between, so that no message is seen twice.
std::vector<client::Message> content_of(const std::vector<Address>& brokers, const std::string& queue) {
  std::vector<client::Message> messages;
  test::wait_until("all of " + queue + " is read", [&] {
    try {
      client::BlockingClient client({.urls = test::urls_of(brokers), .reconnect = false});
      client.open_receiver({.address = queue, .browse = true});
      messages = client.receive_all(queue);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  return messages;
}

}  // namespace

Clients::Clients(const std::vector<Address>& brokers) : brokers_(brokers) {
  // Nobody consumes "kept" and "receipts" before the end, so that their copies can be counted exactly.
  start("resender", [this](auto& actor, auto& client) { return produce(actor, client, "kept", true); });
  start("orderer", [this](auto& actor, auto& client) { return produce(actor, client, "orders", true); });
  start("sender", [this](auto& actor, auto& client) { return produce(actor, client, "events", false); });
  start("transactor", [this](auto& actor, auto& client) { return produce_in_transaction(actor, client); });
  for (Actor& actor : actors_) actor.only_sends = true;
  start("reader", [this](auto&, auto& client) { return consume(client, "events"); });
  start("clerk",
        [this](auto& actor, auto& client) { return consume_in_transaction(actor, client, "orders"); });
}

Clients::~Clients() { stop(); }

void Clients::start(std::string name, Turn turn) {
  Actor& actor = actors_.emplace_back();
  actor.name = std::move(name);
  actor.thread = std::thread([this, &actor, turn = std::move(turn)] {
    std::optional<client::BlockingClient> client;
    for (; !stopping_; std::this_thread::sleep_for(kPauseBetweenTurns)) {
      // Reconnecting between turns, and never within one, keeps a producer's messages in order.
      if (!client)
        client.emplace(client::ConnectionOptions{.urls = test::urls_of(brokers_),
                                                 .reconnect = false,
                                                 .connect_timeout = 500ms,
                                                 .idle_timeout = kClientIdleTimeout});
      try {
        if (turn(actor, *client)) ++actor.confirmed;
      } catch (const Error&) {
        client.reset();
      }
    }
    if (client) client->close();
  });
}

std::vector<Clients::Goal> Clients::next_goals() const {
  std::vector<Goal> goals;
  // The next confirmation may be for a turn that is already under way.
  for (const Actor& actor : actors_) goals.emplace_back(&actor, actor.confirmed + 2);
  return goals;
}

std::function<bool()> Clients::watch_progress() const {
  return [goals = next_goals()] {
    return std::ranges::all_of(goals, [](Goal goal) { return goal.first->confirmed >= goal.second; });
  };
}

std::function<bool()> Clients::watch_producers() const {
  return [goals = next_goals()] {
    return std::ranges::any_of(
        goals, [](Goal goal) { return goal.first->only_sends && goal.first->confirmed >= goal.second; });
  };
}

void Clients::stop() {
  stopping_ = true;
  for (Actor& actor : actors_)
    if (actor.thread.joinable()) actor.thread.join();
}

History Clients::finish(const std::vector<Address>& remote_brokers) {
  std::set<std::string> queues;
  for (const auto& [id, send] : history_.sends) queues.insert(send.queue);
  for (const Site site : {Site::kLocal, Site::kRemote}) {
    for (const std::string& queue : queues) {
      for (const client::Message& message :
           content_of(site == Site::kLocal ? brokers_ : remote_brokers, queue))
        note_delivery(message, {.site = site, .queue = queue, .final = true});
    }
  }
  return std::move(history_);
}

bool Clients::produce(Actor& actor, client::BlockingClient& client, const std::string& queue, bool resend) {
  client.connect();
  if (!resend || actor.in_doubt.empty()) actor.in_doubt = new_messages(actor, kMessagesPerTurn, {queue});
  const auto results = client.send_all(queue, messages_for(actor.in_doubt, resend));

  const std::lock_guard lock(mutex_);
  for (std::size_t index = 0; index < results.size(); ++index) {
    Fate& fate = history_.sends.at(actor.in_doubt[index]).fate;
    // A refusal says nothing about an earlier attempt.
    if (results[index].accepted() || !resend) fate = fate_of(results[index]);
  }
  if (!std::ranges::all_of(results, &client::Result::accepted)) return false;
  actor.in_doubt.clear();
  return true;
}

bool Clients::produce_in_transaction(Actor& actor, client::BlockingClient& client) {
  const client::Transaction transaction = client.declare();
  const TransactionId id = new_transaction();
  for (const char* queue : {"orders", "kept", "events"})
    client.send_all(queue, messages_for(new_messages(actor, 2, {.queue = queue, .transaction = id})),
                    &transaction);
  return end_transaction(client, transaction, id);
}

bool Clients::consume(client::BlockingClient& client, const std::string& queue) {
  const auto deliveries = client.fetch(queue, kFetchedPerTurn, 100ms);
  for (const client::Delivery& delivery : deliveries) {
    note_delivery(delivery.message, {.queue = queue});
    client::BlockingClient::settle(delivery, client::Disposition::kAccept);
  }
  return !deliveries.empty();
}

bool Clients::consume_in_transaction(Actor& actor, client::BlockingClient& client, const std::string& queue) {
  const auto deliveries = client.fetch(queue, kFetchedPerTurn, 100ms);
  if (deliveries.empty()) return false;
  const TransactionId id = new_transaction();
  for (const client::Delivery& delivery : deliveries)
    note_delivery(delivery.message, {.queue = queue, .transaction = id});

  const client::Transaction transaction = client.declare();
  for (const client::Delivery& delivery : deliveries)
    client::BlockingClient::settle(delivery, client::Disposition::kAccept, &transaction);
  client.send_all("receipts", messages_for(new_messages(actor, 1, {.queue = "receipts", .transaction = id})),
                  &transaction);
  return end_transaction(client, transaction, id);
}

std::vector<MessageId> Clients::new_messages(Actor& actor, std::size_t count, const Send& send) {
  std::vector<MessageId> ids(count);
  const std::lock_guard lock(mutex_);
  for (MessageId& id : ids) history_.sends[id = {actor.name, actor.next_number++}] = send;
  return ids;
}

TransactionId Clients::new_transaction() {
  const std::lock_guard lock(mutex_);
  // Until a commit is asked for, any failure rolls it back.
  history_.transactions.push_back(Fate::kRefused);
  return history_.transactions.size() - 1;
}

bool Clients::end_transaction(client::BlockingClient& client, const client::Transaction& transaction,
                              TransactionId id) {
  if (id % 7 == 0) {
    client.roll_back(transaction);
    return false;
  }
  const Fate fate = fate_of(client.commit(transaction));
  const std::lock_guard lock(mutex_);
  history_.transactions[id] = fate;
  return fate == Fate::kDone;
}

void Clients::note_delivery(const client::Message& message, Delivery delivery) {
  delivery.message = id_of(message.body);
  const std::lock_guard lock(mutex_);
  history_.deliveries.push_back(std::move(delivery));
}

}  // namespace baton::faults
