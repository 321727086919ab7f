#include "import/messages/peer.h"

#include <limits>
#include <utility>

namespace baton::message_import {

Peer::Peer(net::EventLoop& loop, client::ConnectionOptions options, std::string name, Duration patience)
    : loop_(loop),
      name_(std::move(name)),
      patience_(patience),
      connection_(loop, with_handlers(std::move(options))) {
  if (!wait([this] { return connection_.connected() != nullptr; }, patience_))
    throw Error("cannot reach {} within {}: {}", name_, format_duration(patience_),
                connection_.last_failures());
}

client::ConnectionOptions Peer::with_handlers(client::ConnectionOptions options) {
  options.on_disconnected = [this](const std::string& cause) { loss_ = cause; };
  options.on_failed = [this](const std::string& cause) {
    if (!loss_) fail(fmt::format("cannot connect to {}: {}", name_, cause));
  };
  return options;
}

void Peer::fail(std::string cause) {
  if (!failure_) failure_ = std::move(cause);
}

bool Peer::wait(const std::function<bool()>& done, Duration limit) {
  const auto ended = [&] { return loss_ || failure_ || done(); };
  if (!ended()) loop_.run_until(ended, limit);
  if (loss_) throw ConnectionLost("lost the connection to {}: {}", name_, *loss_);
  if (failure_) throw Error("{}", *failure_);
  return done();
}

void Peer::require(const std::function<bool()>& done, std::string_view what) {
  if (!wait(done, patience_))
    throw Error("within {}, {} gave no {}", format_duration(patience_), name_, what);
}

client::Receiver& Peer::receive(client::ReceiverOptions options) {
  const std::string source = options.dynamic ? "a temporary queue" : options.address;
  options.on_refused = [this, source](const std::string& cause) {
    fail(fmt::format("cannot receive from {} on {}: {}", source, name_, cause));
  };
  client::Receiver& receiver = connection_.open_receiver(std::move(options));
  require([&] { return receiver.attached(); }, "link from " + source);
  return receiver;
}

client::Sender& Peer::sender_for(const std::string& address) {
  client::Sender*& sender = senders_[address];
  if (sender != nullptr) return *sender;
  const auto refuse = [this, address](const std::string& cause) {
    fail(fmt::format("{} refused a message to {}: {}", name_, address, cause));
  };
  sender = &connection_.open_sender({
      .address = address,
      .window = std::numeric_limits<std::size_t>::max(),
      .on_outcome =
          [this, refuse](std::uint64_t /*tag*/, const client::Result& result) {
            // One that is in doubt stays unanswered, and the loss of its link or connection ends the wait.
            if (result.accepted()) --unanswered_;
            if (result.outcome == client::Outcome::kRejected) refuse(result.cause);
          },
      .on_refused = refuse,
  });
  return *sender;
}

void Peer::send(const std::string& address, std::string_view payload,
                const client::Transaction* transaction) {
  client::Sender& sender = sender_for(address);
  if (!sender.ready())
    require([&] { return sender.ready(); },
            fmt::format("credit for {}: is that queue or the disk full?", address));
  sender.send(payload, 0, transaction);
  ++unanswered_;
}

void Peer::await_outcomes() {
  require([this] { return unanswered_ == 0; }, "answer to a message");
}

client::Transaction Peer::declare() {
  answer_.reset();
  connection_.declare([this](const client::Result& result, const client::Transaction& transaction) {
    answer_ = result;
    declared_ = transaction;
  });
  require([this] { return answer_.has_value(); }, "transaction");
  if (!answer_->accepted()) throw Error("{} cannot begin a transaction: {}", name_, answer_->cause);
  return declared_;
}

client::Result Peer::commit(const client::Transaction& transaction) {
  await_outcomes();
  answer_.reset();
  connection_.commit(transaction, [this](const client::Result& result) { answer_ = result; });
  require([this] { return answer_.has_value(); }, "answer to a commit");
  if (answer_->outcome == client::Outcome::kInDoubt)
    throw Error("{} left a commit in doubt: {}", name_, answer_->cause);
  return *answer_;
}

void Peer::close() {
  connection_.close([this](bool /*answered*/) { closed_ = true; });
  loop_.run_until([this] { return closed_ || loss_; }, patience_);
}

}  // namespace baton::message_import
