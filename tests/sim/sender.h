#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/sim/application.h"

namespace baton::sim {

// How many of a sender's messages in a hundred have each feature.
struct MessageMix {
  unsigned large = 0;
  unsigned other_priority = 0;
  unsigned grouped = 0;
  unsigned scheduled = 0;
  unsigned expiring = 0;
};

// An application that produces messages.
class Sender final : public Application {
 public:
  // Fewer than the smallest window of duplicate IDs in a run.
  static constexpr std::size_t kMaxUnanswered = 16;

  enum class Style {
    kOnce,          // It never sends a message again.
    kDuplicateIds,  // After it reconnects, it sends again what was not answered.
    kTransactions,  // The same with a whole transaction, over all its addresses. It rolls some back.
  };

  struct Options {
    std::vector<std::string> addresses;
    AddressKind kind = AddressKind::kQueue;
    Style style = Style::kDuplicateIds;
    MessageMix mix;
  };

  Sender(Simulation& simulation, Group& group, Options options)
      : Application(simulation, group), options_(std::move(options)), number_(simulation.world.random()) {}

  [[nodiscard]] bool finished() const override { return unanswered_.empty(); }

 private:
  void on_connected(Connection& connection) override;
  void act(Connection& connection) override;
  MessageId make_message();
  void send(Connection& connection, MessageId id);
  void transact(Connection& connection);

  const Options options_;
  const std::uint64_t number_;
  std::deque<MessageId> unanswered_;
  bool committing_ = false;
};

}  // namespace baton::sim
