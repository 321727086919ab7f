#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/session/client.h"
#include "tests/sim/broker.h"

namespace baton::sim {

// What a consumer asks for, and how the ledger is to count its deliveries.
struct Source {
  enum class Kind {
    kRoute,
    kDeadLetters,
    kCopies,  // A browser or a volatile subscription, which no message has to reach.
  };

  session::SubscribeRequest request;
  Kind kind = Kind::kRoute;
  std::size_t route = 0;
};

// The broker's end of one client's connection. It does what a protocol does, without bytes: requests reach
// the session layer in order and after a while, and the ledger hears of every answer and delivery.
class Connection final : private session::Transport, private session::Consumer::Sink {
 public:
  struct Delivery {
    session::Tag tag = 0;
    std::optional<Ledger::CopyId> copy;  // Empty for Source::Kind::kCopies.
    std::uint32_t failures = 0;
  };

  // `on_closed` destroys the connection.
  Connection(Simulation& simulation, Broker& broker, Task on_closed);
  ~Connection() override;

  // Whether its member is frozen, so that nothing is answered.
  [[nodiscard]] bool silent() const { return broker_.process().frozen(); }
  // The client leaves. Its requests that are still on their way are lost, and the broker may notice much
  // later.
  void drop(session::Ending ending);

  // `done` comes once the message is accepted or refused. Inside a transaction it does not come.
  void send(MessageId id, AddressKind kind, Task done = nullptr);

  void subscribe(const Source& source, std::size_t prefetch);
  // The oldest delivery that the application has not taken yet.
  std::optional<Delivery> take();
  // With `confirm`, the client asks to be told when the outcome is stored.
  void settle(const Delivery& delivery, queues::Outcome outcome, bool confirm);

  // Until commit() or roll_back(), sends and settlements are part of the transaction.
  void begin();
  // `done` says whether the transaction is stored, by this commit or an earlier one.
  void commit(std::vector<MessageId> sends, std::function<void(bool stored)> done);
  void roll_back(std::vector<MessageId> sends);

 private:
  // Returns false to be run again once the input is released.
  using Request = std::function<bool()>;

  void request(Request request);
  void plan_next_request();
  void run_next_request();
  session::Producer& producer_for(const std::string& address, AddressKind kind);
  bool has_credit(session::Producer& producer);
  void leave(session::Ending ending, const std::string& cause = {});

  void hold_input() override { ++holds_; }
  void release_input() override;
  void disconnect(const Refused& cause) override { leave(session::Ending::kLost, cause.what()); }
  void hang_up() override { leave(session::Ending::kLost); }

  [[nodiscard]] bool ready() override { return unsettled_ < prefetch_ && broker_.serving(); }
  [[nodiscard]] session::Tag next_tag() override { return ++last_tag_; }
  void deliver(session::Tag tag, const queues::Delivery& delivery) override;
  void on_drained() override {}
  void on_taken_back(session::Tag /*tag*/) override {}
  void on_given_back(session::Tag /*tag*/) override {}
  void on_ended(const Refused& cause) override;

  World& world_;
  Ledger& ledger_;
  Broker& broker_;
  Task on_closed_;
  const Ledger::ConnectionId id_;
  session::Client client_;
  std::map<std::string, std::unique_ptr<session::Producer>> producers_;
  std::unique_ptr<session::Consumer> consumer_;
  std::optional<session::TransactionId> transaction_;

  std::deque<Request> requests_;
  int holds_ = 0;
  bool planned_ = false;
  bool left_ = false;

  Source source_;
  std::size_t prefetch_ = 0;
  std::size_t unsettled_ = 0;
  session::Tag last_tag_ = 0;
  std::deque<Delivery> untaken_;
  Lifetime lifetime_;
};

}  // namespace baton::sim
