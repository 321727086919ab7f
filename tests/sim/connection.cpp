#include "tests/sim/connection.h"

#include <utility>

#include "base/assert.h"

namespace baton::sim {
namespace {

// A listener without a users file.
class OpenAccess final : public Access {
 public:
  [[nodiscard]] bool allows_anonymous() const override { return true; }
  [[nodiscard]] Handle log_in(const LoginRequest& /*request*/, std::function<void(Login)> /*done*/) override {
    BATON_ASSERT(false, "simulated clients do not log in");
    return nullptr;
  }
  [[nodiscard]] bool knows(const std::string& /*user*/) const override { return true; }
  [[nodiscard]] bool allows(const std::string& /*user*/, config::Right /*right*/,
                            std::string_view /*address*/) const override {
    return true;
  }
};

OpenAccess open_access;

}  // namespace

Connection::Connection(Simulation& simulation, Broker& broker, Task on_closed)
    : world_(simulation.world),
      ledger_(simulation.ledger),
      broker_(broker),
      on_closed_(std::move(on_closed)),
      id_(ledger_.on_connected()),
      client_(broker.clients(), open_access, *this, {"simulated", {"127.0.0.1", 1}}) {
  request([this] {
    client_.open(fmt::format("client {}", id_), session::IdClaim::kShared);
    return true;
  });
}

Connection::~Connection() { ledger_.on_disconnected(id_); }

void Connection::request(Request request) {
  requests_.push_back(std::move(request));
  plan_next_request();
}

void Connection::plan_next_request() {
  if (requests_.empty() || holds_ > 0 || std::exchange(planned_, true)) return;
  broker_.process().at(world_.within(1ms), lifetime_.guard([this] { run_next_request(); }));
}

// As from one read of a socket, several requests often come in the same turn of the loop.
void Connection::run_next_request() {
  try {
    while (!requests_.empty() && holds_ == 0 && !left_ && broker_.serving()) {
      if (requests_.front()()) requests_.pop_front();
      if (world_.chance(20)) break;
    }
  } catch (const Refused& refused) {
    return leave(session::Ending::kOrderly, refused.what());
  }
  planned_ = false;
  if (!left_ && broker_.serving()) plan_next_request();
}

void Connection::release_input() {
  BATON_ASSERT(holds_ > 0);
  --holds_;
  plan_next_request();
}

void Connection::drop(session::Ending ending) {
  requests_.clear();
  broker_.process().at(world_.within(world_.chance(50) ? 2ms : 2000ms),
                       lifetime_.guard([this, ending] { leave(ending); }));
}

void Connection::leave(session::Ending ending, const std::string& cause) {
  if (std::exchange(left_, true)) return;
  if (!cause.empty()) world_.trace("client {} is closed: {:.100}", id_, cause);
  ledger_.on_disconnected(id_);
  client_.leave(ending);
  broker_.process().post(lifetime_.guard([this] { std::exchange(on_closed_, nullptr)(); }));
}

void Connection::on_ended(const Refused& cause) {
  ++holds_;
  broker_.process().post(lifetime_.guard([this, cause] { leave(session::Ending::kOrderly, cause.what()); }));
}

session::Producer& Connection::producer_for(const std::string& address, AddressKind kind) {
  auto& producer = producers_[address];
  if (!producer) producer = client_.produce(address, kind, [this](const Refused& cause) { on_ended(cause); });
  return *producer;
}

// It never polls, so a lost wake-up leaves the client stuck.
bool Connection::has_credit(session::Producer& producer) {
  if (producer.credit() > 0) return true;
  hold_input();
  producer.when_credit(lifetime_.guard([this] { release_input(); }));
  return false;
}

void Connection::send(MessageId id, AddressKind kind, Task done) {
  const session::Answer answer = lifetime_.guard([this, id, done = std::move(done)](const Refused* refused) {
    if (!done) return;
    refused != nullptr ? ledger_.on_not_stored(id) : ledger_.on_accepted(id);
    done();
  });
  const std::string_view payload = ledger_.payload_of(id);
  for (std::size_t from = 0; from < payload.size();) {
    const std::string_view bytes =
        payload.substr(from, world_.chance(90) ? 8 * kKiB : 1 + world_.below(payload.size()));
    request([this, id, kind, answer, bytes, first = from == 0, last = from + bytes.size() == payload.size()] {
      session::Producer& producer = producer_for(ledger_.address_of(id), kind);
      const session::Producer::Piece piece{bytes, last, transaction_};
      if ((first && !has_credit(producer)) || !producer.make_room(piece)) return false;
      if (last) ledger_.on_sent(id, id_);
      producer.send(piece, answer);
      return true;
    });
    from += bytes.size();
  }
}

void Connection::subscribe(const Source& source, std::size_t prefetch) {
  source_ = source;
  prefetch_ = prefetch;
  request([this] {
    consumer_ = client_.subscribe(source_.request, *this);
    consumer_->wake();
    if (source_.request.subscription)
      client_.when_committed(lifetime_.guard([this] { ledger_.route(source_.route).exists = true; }));
    return true;
  });
}

void Connection::deliver(session::Tag tag, const queues::Delivery& delivery) {
  ++unsettled_;
  Delivery& kept = untaken_.emplace_back(Delivery{.tag = tag, .failures = delivery.failed_deliveries});
  if (source_.kind == Source::Kind::kCopies) {
    ledger_.on_seen(broker_.server(), *delivery.message);
    return;
  }
  const auto route = source_.kind == Source::Kind::kRoute ? std::optional(source_.route) : std::nullopt;
  kept.copy = ledger_.on_delivered(broker_.server(), id_, route, delivery);
}

std::optional<Connection::Delivery> Connection::take() {
  if (untaken_.empty()) return std::nullopt;
  const Delivery delivery = untaken_.front();
  untaken_.pop_front();
  return delivery;
}

void Connection::settle(const Delivery& delivery, queues::Outcome outcome, bool confirm) {
  request([this, delivery, outcome, confirm] {
    const Server server = broker_.server();
    if (delivery.copy)
      ledger_.on_settled(server, *delivery.copy, transaction_ ? std::nullopt : std::optional(outcome));
    Task stored;
    if (confirm && delivery.copy)
      stored = [this, server, delivery, outcome] {
        ledger_.on_settlement_stored(server, *delivery.copy, outcome, delivery.failures);
      };
    --unsettled_;
    consumer_->settle(delivery.tag, {outcome, transaction_}, std::move(stored));
    consumer_->wake();
    return true;
  });
}

void Connection::begin() {
  request([this] {
    transaction_ = client_.transactions().begin();
    return true;
  });
}

void Connection::commit(std::vector<MessageId> sends, std::function<void(bool stored)> done) {
  const session::Answer answer =
      lifetime_.guard([this, sends = std::move(sends), done = std::move(done)](const Refused* refused) {
        const bool stored = refused == nullptr ||
                            std::string_view(refused->what()).find("duplicate ID") != std::string_view::npos;
        if (stored)
          for (const MessageId id : sends) ledger_.on_accepted(id);
        done(stored);
      });
  request([this, answer] {
    client_.transactions().commit(*std::exchange(transaction_, std::nullopt), answer);
    return true;
  });
}

void Connection::roll_back(std::vector<MessageId> sends) {
  request([this, sends = std::move(sends)] {
    for (const MessageId id : sends) ledger_.on_not_stored(id);
    client_.transactions().roll_back(*std::exchange(transaction_, std::nullopt));
    return true;
  });
}

}  // namespace baton::sim
