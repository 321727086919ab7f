#pragma once

#include <map>
#include <string>

#include "base/address.h"
#include "base/time.h"

namespace baton::test {

struct HttpRequest {
  std::string method = "GET";
  std::string target = "/";
  std::map<std::string, std::string> headers;  // Host and Content-Length are added if missing.
  std::string body;
};

struct HttpResponse {
  int status = 0;                              // 0 if nothing answered in time.
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;
};

// One plain-text request on a connection of its own, to a loopback address.
HttpResponse http(const Address& server, HttpRequest request, Duration limit = 10s);
HttpResponse http_get(const Address& server, const std::string& target, Duration limit = 10s);

}  // namespace baton::test
