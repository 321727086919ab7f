#pragma once

#include <string_view>

#include "broker/admin/request.h"
#include "net/http.h"

namespace baton::admin {

// The headers of every response on the admin port.
net::HttpHeaders headers_for(std::string_view content_type);

void respond_json(net::HttpExchange& exchange, Answer answer);

}  // namespace baton::admin
