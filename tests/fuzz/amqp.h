#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/queues/queues.h"

namespace baton::fuzz {

// Lets a test play a faulty broker, to show that the checks can fail.
struct PlantedFaults {
  // Gets each of the broker's frames, and returns those that the client is to see in its place.
  std::function<std::vector<std::string>(std::string frame)> on_frame;
  // Runs after the clients have gone. What it returns is kept until the end.
  std::function<Handle(queues::Queues&)> before_audit;
};

// Plays two random clients against a broker in memory. Throws an Error if the broker breaks a rule of AMQP,
// loses or invents a message, or keeps anything for clients that have gone. Returns how many messages are
// known to have gone from a producer to a consumer.
std::uint64_t play_amqp(std::string_view input, const PlantedFaults& faults = {});

// The same bytes for the same seed.
std::string random_amqp_input(std::uint64_t seed);

}  // namespace baton::fuzz
