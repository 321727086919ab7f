#pragma once

#include "config/broker_settings.h"
#include "config/table.h"

namespace baton::config {

// [queues] and [limits]
BrokerSettings read_broker_settings(Table& top);

}  // namespace baton::config
