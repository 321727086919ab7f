#pragma once

#include <string>

#include "tests/sim/application.h"

namespace baton::sim {

// An application that consumes messages.
class Receiver final : public Application {
 public:
  struct Options {
    Source source;
    std::size_t prefetch = 10;
    // It releases and fails a few deliveries, always fails some messages, and rejects some others.
    bool troubled = false;
    // If set, it consumes in transactions, each of which sends to this queue.
    std::string replies_to;
  };

  Receiver(Simulation& simulation, Group& group, Options options)
      : Application(simulation, group), options_(std::move(options)), number_(simulation.world.random()) {}

  [[nodiscard]] bool finished() const override { return !committing_; }

 private:
  void on_connected(Connection& connection) override;
  void act(Connection& connection) override;
  queues::Outcome outcome_of(const Connection::Delivery& delivery);
  void transact(Connection& connection);

  const Options options_;
  const std::uint64_t number_;
  bool committing_ = false;
};

}  // namespace baton::sim
