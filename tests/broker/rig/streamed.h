#pragma once

#include <cstddef>
#include <string>

#include "tests/broker/rig/rig.h"

namespace baton::test {

// Settings with which large messages are streamed.
inline const config::BrokerSettings kStreaming{.limits = {.max_message_size = kGiB, .max_memory = 64 * kMiB}};

// Bytes in which a part that is lost, repeated or out of place shows.
std::string varied_bytes(std::size_t size);
std::size_t stored_parts(QueueRig& rig);
void wait_until_no_parts_are_left(QueueRig& rig);

}  // namespace baton::test
