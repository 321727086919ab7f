#pragma once

#include <functional>
#include <vector>

#include "base/address.h"
#include "base/scheduler.h"

namespace baton::zk {

// Finds the IP addresses of a server on a thread that nothing waits for. `done` runs on the loop, with no
// address if the name does not resolve, and may drop the handle.
[[nodiscard]] Handle look_up(Scheduler& loop, const Address& server,
                             std::function<void(const std::vector<Address>&)> done);

}  // namespace baton::zk
