#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tests/sim/connection.h"
#include "tests/sim/group.h"

namespace baton::sim {

// A program that uses one site. It acts at random moments, and outlives every member.
class Application {
 public:
  enum class Phase {
    kFaulty,    // It also drops its connection now and then.
    kCalm,      // It keeps a connection that works, so nothing but the broker can get it going again.
    kDraining,  // It finishes what it has begun, and makes no more messages of its own.
    kGone,
  };

  Application(Simulation& simulation, Group& group);
  virtual ~Application() = default;

  void enter(Phase phase) { phase_ = phase; }
  // Whether it waits for no answer.
  [[nodiscard]] virtual bool finished() const { return true; }

 protected:
  virtual void on_connected(Connection& connection) = 0;
  virtual void act(Connection& connection) = 0;

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] World& world() const { return simulation_.world; }
  [[nodiscard]] Ledger& ledger() const { return simulation_.ledger; }
  [[nodiscard]] std::size_t site() const { return group_.site(); }
  // Makes a callback that does nothing once the application has given up its present connection.
  template <typename Function>
  [[nodiscard]] auto while_connected(Function function) const {
    return connected_.guard(std::move(function));
  }

 private:
  void plan_turn();
  void take_turn();

  Simulation& simulation_;
  Group& group_;
  Phase phase_ = Phase::kFaulty;
  std::weak_ptr<Connection> connection_;
  Lifetime connected_;
  Lifetime lifetime_;
};

}  // namespace baton::sim
