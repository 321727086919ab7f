#pragma once

#include "tests/sim/workload.h"

namespace baton::sim {

inline constexpr std::size_t kA = 0;
inline constexpr std::size_t kB = 1;
inline constexpr std::size_t kC = 2;

// One site with a sender and a receiver.
struct Story : Simulation, Group {
  Story(std::uint64_t seed, const GroupOptions& options) : Simulation(seed), Group(*this, options) {
    workload.add_simple_queue(*this);
  }

  Workload workload{*this};
};

inline void start_pair(Story& group) {
  group.start(kA);
  group.start(kB);
  group.run_until_whole();
}

inline void run_until_serving(Story& group, std::size_t member, Duration limit) {
  group.world.run_until("the role has moved", [&] { return group.status(member)->serving; }, limit);
}

inline Cause last_cause(Story& group) { return group.zookeeper().record()->activation.cause; }

}  // namespace baton::sim
