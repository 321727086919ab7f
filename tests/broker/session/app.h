#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/session/client.h"
#include "tests/broker/rig/rig.h"
#include "tests/broker/session/test_access.h"

namespace baton::test {

struct SessionRig : QueueRig {
  explicit SessionRig(config::BrokerSettings broker_settings = {});

  TestAccess access{loop};
  session::Clients clients{loop, queues(), settings.limits};
};

// A message of about so many bytes.
std::string sections_of(std::size_t size);

// A client that uses the session layer as a protocol would, without a socket.
class App final : private session::Transport {
 public:
  // With a user, it logs in first. It is open afterwards.
  explicit App(SessionRig& rig, const std::string& id = "app",
               session::IdClaim claim = session::IdClaim::kShared, const std::string& user = {});
  ~App() override { client.leave(session::Ending::kLost); }

  // Queues the message for its one producer, in pieces of 64 KiB, and passes on what the broker takes.
  void send(const std::string& address, std::string sections,
            std::optional<session::TransactionId> transaction = {}, bool whole = true);
  // Queues a commit behind the messages.
  void commit(session::TransactionId transaction);
  [[nodiscard]] bool has_sent_all() const { return steps_.empty(); }

  session::Client client;
  int accepted = 0;
  int committed = 0;
  Texts refusals;  // Of messages and commits, and the causes that ended the producer or the connection.

 private:
  void hold_input() override { ++holds_; }
  void release_input() override;
  void disconnect(const Refused& cause) override;
  void hang_up() override { client.leave(session::Ending::kLost); }
  void pump();

  SessionRig& rig_;
  std::unique_ptr<session::Producer> producer_;
  bool producer_ended_ = false;
  std::deque<std::function<bool()>> steps_;  // Each returns false if it has to wait.
  int holds_ = 0;
  Lifetime lifetime_;
};

// A consumer that keeps what it is given.
class Inbox final : private session::Consumer::Sink {
 public:
  Inbox(App& app, const session::SubscribeRequest& request);

  std::vector<queues::Delivery> got;  // A delivery's tag is its place here.
  std::vector<session::Tag> taken_back;
  std::optional<Why> ended;
  std::unique_ptr<session::Consumer> consumer;

 private:
  bool ready() override { return true; }
  session::Tag next_tag() override { return got.size(); }
  void deliver(session::Tag /*tag*/, const queues::Delivery& delivery) override { got.push_back(delivery); }
  void on_drained() override {}
  void on_taken_back(session::Tag tag) override { taken_back.push_back(tag); }
  void on_given_back(session::Tag /*tag*/) override {}
  void on_ended(const Refused& cause) override { ended = cause.why(); }
};

}  // namespace baton::test
