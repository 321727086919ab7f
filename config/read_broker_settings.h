#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/broker_settings.h"
#include "config/table.h"

namespace baton::config {

// The default of limits.max_memory: half of available_memory(), and at least 16 MiB.
std::uint64_t default_max_memory();

// Reads [queues] and [limits]. Adds a warning for each size in the file that limits.max_memory cannot hold.
BrokerSettings read_broker_settings(Table& top, std::vector<std::string>& warnings);

// The fields of a policy that are among the table's keys.
PolicyChange read_policy(Table& table, bool for_addresses);

}  // namespace baton::config
