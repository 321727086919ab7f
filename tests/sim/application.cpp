#include "tests/sim/application.h"

namespace baton::sim {

Application::Application(Simulation& simulation, Group& group) : simulation_(simulation), group_(group) {
  plan_turn();
}

// Turns come in bursts, so that requests are often under way when a fault comes.
void Application::plan_turn() {
  world().at(world().within(world().chance(60) ? 1ms : 400ms), lifetime_.guard([this] {
    take_turn();
    if (phase_ != Phase::kGone || !connection_.expired()) plan_turn();
  }));
}

void Application::take_turn() {
  const auto connection = connection_.lock();
  if (!connection) {
    connected_.renew();
    Broker* broker = phase_ == Phase::kGone ? nullptr : group_.reachable_broker();
    if (broker == nullptr) return;
    connection_ = broker->connect();
    return on_connected(*connection_.lock());
  }

  const bool restless = phase_ == Phase::kFaulty && world().below(150) == 0;
  const bool timed_out = connection->silent() && world().chance(5);
  if (phase_ != Phase::kGone && !restless && !timed_out) return act(*connection);
  connection->drop(restless && world().chance(30) ? session::Ending::kOrderly : session::Ending::kLost);
  connection_.reset();
}

}  // namespace baton::sim
