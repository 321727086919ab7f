#pragma once

#include "broker/admin/json.h"
#include "broker/gateway/gateway_status.h"

// The API's answers about gateways.
namespace baton::gateway {

Json gateway_json(const GatewayStatus& status);
Json receiver_json(const ReceiverStatus& status);

}  // namespace baton::gateway
