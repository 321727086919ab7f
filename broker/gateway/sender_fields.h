#pragma once

#include <string>
#include <vector>

#include "base/named_values.h"
#include "replication/gateway/definition.h"

// A sender's settings by name, as the API and a definitions file give them. A wrong value is a UsageError.
namespace baton::gateway {

std::vector<std::string> changeable_fields();
void read_changeable(const NamedValues& values, SenderSettings& settings);
// Also reads name, order_by and receivers_sharing_ip_and_port.
SenderSettings read_new_settings(const NamedValues& values);

}  // namespace baton::gateway
