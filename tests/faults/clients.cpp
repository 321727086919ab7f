#include "tests/faults/clients.h"

#include <algorithm>

#include "base/error.h"
#include "tests/faults/amqp_turns.h"
#include "tests/faults/bodies.h"
#include "tests/faults/core_turns.h"
#include "tests/faults/queues.h"
#include "tests/support/wait.h"
#include "tests/support/workload.h"

namespace baton::faults {
namespace {

constexpr Duration kPauseBetweenTurns = 40ms;
// A client leaves a frozen member after this long.
constexpr Duration kClientIdleTimeout = 1500ms;

// Starts again if it throws, as when a failback gets in between.
void retry_until(const std::string& what, const std::function<bool()>& done) {
  test::wait_until(what, [&] {
    try {
      return done();
    } catch (const Error&) {
      return false;
    }
  });
}

// Browses, so that no message is seen twice if it has to start again.
std::vector<client::Message> content_of(const std::vector<Address>& brokers, const std::string& queue) {
  std::vector<client::Message> messages;
  retry_until("all of " + queue + " is read", [&] {
    client::BlockingClient client({.urls = test::urls_of(brokers), .reconnect = false});
    client.open_receiver({.address = queue, .browse = true});
    messages = client.receive_all(queue);
    return true;
  });
  return messages;
}

// Binds the arguments that follow the actor and the client.
template <typename Function, typename... Values>
auto with(Function turn, Values... values) {
  return [=](Actor& actor, auto& client) { return turn(actor, client, values...); };
}

}  // namespace

Clients::Clients(std::vector<Address> brokers) : brokers_(std::move(brokers)) {
  recording_.history.copied = kCopiedQueues;
  recording_.history.diverted = {kDivertedQueue};
  // Nobody consumes "kept" and "receipts" before the end, so that their copies can be counted exactly.
  start_amqp("resender", Role::kProducer, with(amqp::resend, "kept", 4));
  start_amqp("orderer", Role::kProducer, with(amqp::resend, "orders", 4));
  start_amqp("sender", Role::kProducer, with(amqp::send_once, "events"));
  start_amqp("transactor", Role::kProducer, amqp::send_in_transaction);
  start_amqp(kFreighter, Role::kProducer, with(amqp::resend, "freight", 1));
  start_amqp("reader", Role::kConsumer, with(amqp::consume, "events"));
  start_amqp("clerk", Role::kConsumer, with(amqp::consume_in_transaction, "orders"));
  start_amqp("unloader", Role::kConsumer, with(amqp::consume_in_transaction, "freight"));
}

Clients::~Clients() { stop(); }

void Clients::start_level_2() {
  start_amqp("quoter", Role::kProducer, amqp::resend_last_value);
  start_amqp("reporter", Role::kProducer, with(amqp::send_once, kDivertedQueue));
}

void Clients::start_core(const CoreDriver& driver) {
  const auto session = [&](const char* kind) { return CoreClient::Options{driver.address, brokers_, kind}; };
  start_amqp("supplier", Role::kProducer, with(amqp::resend, "parts", 2));
  start<CoreClient>("assembler", Role::kConsumer, session("transacted"),
                    with(core::consume_in_transaction, "parts"));
  start<CoreClient>("payer", Role::kProducer, session("plain"), with(core::resend, "payments"));
  const Actor& banker = start<CoreClient>("banker", Role::kConsumer, session("xa"),
                                          with(core::consume_in_two_phases, "payments"));
  decide_prepared_ = [&banker, options = session("xa")] {
    CoreClient client(options);
    return core::decide_prepared(banker, client);
  };
}

void Clients::start_amqp(std::string name, Role role, Turn<client::BlockingClient> turn) {
  const client::ConnectionOptions options{.urls = test::urls_of(brokers_),
                                          .reconnect = false,
                                          .connect_timeout = 500ms,
                                          .idle_timeout = kClientIdleTimeout};
  start(std::move(name), role, options, std::move(turn));
}

template <typename Client, typename Options>
Actor& Clients::start(std::string name, Role role, Options options, Turn<Client> turn) {
  Running& running = running_.emplace_back(std::move(name), role, recording_);
  running.thread = std::thread([this, &running, options = std::move(options), turn = std::move(turn)] {
    std::optional<Client> client;
    for (; !stopping_; std::this_thread::sleep_for(kPauseBetweenTurns)) {
      running.actor.begin_turn();
      try {
        // Reconnecting between turns, and never within one, keeps a producer's messages in order.
        if (!client) client.emplace(options);
        if (turn(running.actor, *client)) ++running.confirmed;
      } catch (const Error&) {
        client.reset();
      }
      running.actor.end_turn();
    }
    if (client) client->close();
  });
  return running.actor;
}

std::vector<Clients::Goal> Clients::next_goals() const {
  std::vector<Goal> goals;
  // The next confirmation may be for a turn that is already under way.
  for (const Running& running : running_) goals.emplace_back(&running, running.confirmed + 2);
  return goals;
}

std::function<bool()> Clients::watch_progress() const {
  return [goals = next_goals()] {
    return std::ranges::all_of(goals, [](Goal goal) { return goal.first->confirmed >= goal.second; });
  };
}

std::function<bool()> Clients::watch_producers() const {
  return [goals = next_goals()] {
    return std::ranges::any_of(goals, [](Goal goal) {
      return goal.first->role == Role::kProducer && goal.first->confirmed >= goal.second;
    });
  };
}

void Clients::stop() {
  stopping_ = true;
  for (Running& running : running_)
    if (running.thread.joinable()) running.thread.join();
}

History Clients::finish(const std::vector<Address>& remote_brokers) {
  retry_until("no transaction is left prepared", decide_prepared_);
  std::set<std::string> queues;
  for (const auto& [id, send] : recording_.history.sends) queues.insert(send.queue);
  const auto note = [this](const std::vector<client::Message>& messages, Place place,
                           const std::string& queue) {
    for (const client::Message& message : messages)
      recording_.history.deliveries.push_back({place, queue, id_of(message.body), std::nullopt, true});
  };
  for (const std::string& queue : queues) {
    note(content_of(brokers_, queue), Place::kLocal, queue);
    note(content_of(remote_brokers, queue), Place::kRemote, queue);
  }
  note(content_of(brokers_, kDivertTarget), Place::kDiverted, kDivertedQueue);
  return std::move(recording_.history);
}

}  // namespace baton::faults
