#include "tests/support/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "tests/support/socket.h"

namespace baton::test {
namespace {

HttpResponse parse_http_response(const std::string& text) {
  const auto head_end = text.find("\r\n\r\n");
  if (head_end == std::string::npos) return {};
  HttpResponse response{.body = text.substr(head_end + 4)};
  std::istringstream head(text.substr(0, head_end + 2));
  std::string line;
  std::getline(head >> line >> response.status, line);
  for (std::string name; std::getline(head >> std::ws, name, ':');) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    std::getline(head >> std::ws, response.headers[name], '\r');
  }
  return response;
}

}  // namespace

HttpResponse http(const Address& server, HttpRequest request, Duration limit) {
  request.headers.try_emplace("Host", server.text());
  request.headers.try_emplace("Content-Length", std::to_string(request.body.size()));
  std::string text = fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\n", request.method, request.target);
  for (const auto& [name, value] : request.headers) text += fmt::format("{}: {}\r\n", name, value);

  const Socket socket = Socket::connect(server);
  if (!socket) return {};
  // A server may answer, and close, before it has read everything.
  std::ignore = socket.write(text + "\r\n" + request.body);
  return parse_http_response(socket.read_to_end(limit).value_or(""));
}

HttpResponse http_get(const Address& server, const std::string& target, Duration limit) {
  return http(server, {.target = target}, limit);
}

}  // namespace baton::test
