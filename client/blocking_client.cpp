#include "client/blocking_client.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace baton::client {

struct BlockingClient::Outbox {
  Sender* sender = nullptr;
  std::optional<std::string> refusal;
  std::uint64_t next_tag = 0;
  std::map<std::uint64_t, Result> results;
};

struct BlockingClient::Inbox {
  Receiver* receiver = nullptr;
  std::optional<std::string> refusal;
  std::vector<Delivery> deliveries;
  bool credited = false;
  bool drained = false;
};

BlockingClient::BlockingClient(ConnectionOptions options, Duration patience) : patience_(patience) {
  options.on_failed = [this, also = std::move(options.on_failed)](const std::string& cause) {
    failure_ = cause;
    if (also) also(cause);
  };
  connection_ = std::make_unique<Connection>(loop_, std::move(options));
}

BlockingClient::~BlockingClient() = default;

bool BlockingClient::wait_for(const std::function<bool()>& done, Duration limit) {
  loop_.run_until([&] { return done() || failure_; }, limit);
  return done();
}

void BlockingClient::require(const std::function<bool()>& done, const std::string& what) {
  if (wait_for(done, patience_)) return;
  if (failure_) throw Error("no connection: {}", *failure_);
  const auto limit = format_duration(patience_);
  if (const auto* url = connection_->connected())
    throw Error("{} gave no {} within {}", url->text(), what, limit);
  throw Error("no connection within {}: {}", limit, connection_->last_failures());
}

// Sends what is pending, and notices a connection that was lost since the last call.
void BlockingClient::turn_loop() {
  for (int turn = 0; turn < 4; ++turn) {
    const auto turned = std::make_shared<bool>(false);
    loop_.post([turned] { *turned = true; });
    loop_.run_until([&] { return *turned; }, patience_);
  }
}

Url BlockingClient::connect() {
  turn_loop();
  require([&] { return connection_->connected() != nullptr; }, "answer");
  return *connection_->connected();
}

void BlockingClient::open_sender(SenderOptions options) {
  auto [entry, added] = outboxes_.try_emplace(options.address, std::make_unique<Outbox>());
  if (!added) throw Error("a sender for {} is already open", options.address);
  auto* box = entry->second.get();
  box->sender = &connection_->open_sender({
      .address = options.address,
      .topic = options.topic,
      .on_outcome = [box](std::uint64_t tag, const Result& result) { box->results[tag] = result; },
      .on_refused = [box](const std::string& cause) { box->refusal = cause; },
  });
}

void BlockingClient::open_receiver(ReceiverOptions options) {
  auto [entry, added] = inboxes_.try_emplace(options.address, std::make_unique<Inbox>());
  if (!added) throw Error("a receiver for {} is already open", options.address);
  auto* box = entry->second.get();
  const auto address = options.address;
  options.prefetch = 0;
  options.on_attached = [box] { *box = {.receiver = box->receiver}; };
  options.on_message = [box](DeliveryId id, std::string_view encoded) {
    auto message = Message::decode(encoded).value_or(Message{.body = std::string(encoded), .text = false});
    box->deliveries.push_back({std::move(message), box->receiver, id});
  };
  options.on_drained = [box] { box->drained = true; };
  options.on_refused = [box](const std::string& cause) { box->refusal = cause; };
  box->receiver = &connection_->open_receiver(std::move(options));
  await_attach(*box, address);
}

void BlockingClient::await_attach(Inbox& box, const std::string& address) {
  require([&] { return box.receiver->attached() || box.refusal; }, "link from " + address);
  if (box.refusal) throw Error("cannot receive from {}: {}", address, *box.refusal);
}

Result BlockingClient::send(const std::string& address, const Message& message,
                            const Transaction* transaction) {
  return send_all(address, {message}, transaction).front();
}

std::vector<Result> BlockingClient::send_all(const std::string& address, const std::vector<Message>& messages,
                                             const Transaction* transaction) {
  connect();
  if (!outboxes_.contains(address)) open_sender({.address = address});
  auto& box = *outboxes_.at(address);
  const auto first = box.next_tag;
  for (const auto& message : messages) {
    if (!box.sender->ready())
      require([&] { return box.sender->ready() || box.refusal; }, "credit for " + address);
    if (!box.sender->ready()) throw Error("cannot send to {}: {}", address, *box.refusal);
    box.refusal.reset();
    box.sender->send(message.encode(), box.next_tag++, transaction);
  }

  std::vector<Result> results;
  bool patient = true;
  for (auto tag = first; tag < box.next_tag; ++tag) {
    if (patient && !box.results.contains(tag))
      patient = wait_for([&] { return box.results.contains(tag); }, patience_);
    const auto found = box.results.find(tag);
    results.push_back(found != box.results.end()
                          ? found->second
                          : Result{Outcome::kInDoubt, "no outcome within " + format_duration(patience_)});
  }
  box.results.clear();
  return results;
}

std::vector<Delivery> BlockingClient::fetch(const std::string& address, std::size_t most, Duration wait) {
  connect();
  if (!inboxes_.contains(address)) open_receiver({.address = address});
  auto& box = *inboxes_.at(address);
  const auto deadline = loop_.now() + wait;
  const auto interrupted = [&] { return !box.credited || !box.receiver->attached(); };
  do {
    await_attach(box, address);
    box.credited = true;
    box.drained = false;
    box.receiver->add_credit(most);
    wait_for([&] { return !box.deliveries.empty() || interrupted(); },
             std::max(elapsed(loop_.now(), deadline), 0ms));
    if (interrupted()) continue;
    box.receiver->drain();
    require([&] { return box.drained || interrupted(); }, "answer to a drain of " + address);
  } while (interrupted());
  return std::exchange(box.deliveries, {});
}

bool BlockingClient::settle(const Delivery& delivery, Disposition disposition,
                            const Transaction* transaction) {
  return delivery.receiver->settle(delivery.id, disposition, transaction);
}

std::optional<Message> BlockingClient::receive(const std::string& address, Duration wait) {
  auto deliveries = fetch(address, 1, wait);
  if (deliveries.empty()) return std::nullopt;
  settle(deliveries.front(), Disposition::kAccept);
  turn_loop();
  return std::move(deliveries.front().message);
}

std::vector<Message> BlockingClient::receive_all(const std::string& address, std::size_t at_least) {
  constexpr std::size_t kBatch = 1000;
  std::vector<Message> messages;
  while (true) {
    auto deliveries = fetch(address, kBatch, messages.size() < at_least ? patience_ : 0ms);
    if (deliveries.empty()) return messages;
    for (auto& delivery : deliveries) {
      settle(delivery, Disposition::kAccept);
      messages.push_back(std::move(delivery.message));
    }
  }
}

Transaction BlockingClient::declare() {
  connect();
  // Shared, because the answer may come after this call has given up.
  const auto answer = std::make_shared<std::optional<std::pair<Result, Transaction>>>();
  connection_->declare(
      [answer](const Result& result, const Transaction& declared) { *answer = {result, declared}; });
  require([&] { return answer->has_value(); }, "transaction");
  const auto& [result, transaction] = **answer;
  if (!result.accepted()) throw Error("cannot begin a transaction: {}", result.cause);
  return transaction;
}

Result BlockingClient::commit(const Transaction& transaction) { return discharge(transaction, true); }

Result BlockingClient::roll_back(const Transaction& transaction) { return discharge(transaction, false); }

Result BlockingClient::discharge(const Transaction& transaction, bool commit) {
  turn_loop();
  const auto answer = std::make_shared<std::optional<Result>>();
  const auto done = [answer](const Result& result) { *answer = result; };
  commit ? connection_->commit(transaction, done) : connection_->roll_back(transaction, done);
  loop_.run_until([&] { return answer->has_value(); }, patience_);
  return answer->value_or(Result{Outcome::kInDoubt, "no outcome within " + format_duration(patience_)});
}

bool BlockingClient::close() {
  const auto answer = std::make_shared<std::optional<bool>>();
  connection_->close([answer](bool answered) { *answer = answered; });
  loop_.run_until([&] { return answer->has_value(); }, patience_);
  failure_ = "it was closed";
  return answer->value_or(false);
}

}  // namespace baton::client
