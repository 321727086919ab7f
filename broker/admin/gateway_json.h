#pragma once

#include "broker/admin/json.h"
#include "broker/gateway/gateway_status.h"

// The API's answers about gateways.
namespace baton::admin {

Json gateway_json(const gateway::GatewayStatus& status);
Json receiver_json(const gateway::ReceiverStatus& status);

}  // namespace baton::admin
