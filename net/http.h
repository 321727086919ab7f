#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/lifetime.h"
#include "base/scheduler.h"

// HTTP/1.1, without Beast in the header. A callback never runs inside the call that set it.
namespace baton::net {

class EventLoop;
class TlsContext;

// Names are in lower case. The values of a repeated header are joined with ", ".
using HttpHeaders = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  std::string method = "GET";
  std::string target;  // As on the wire: "/api/queues/a%2Fb?limit=5".
  HttpHeaders headers;
  std::string body;
};

struct HttpResponse {
  int status = 200;
  HttpHeaders headers;  // Content-Length and Connection are added when it is sent.
  std::string body;
};

// A request's target, split and then decoded: {"api", "queues", "a/b"} and {{"limit", "5"}}.
struct HttpTarget {
  std::vector<std::string> path;
  std::multimap<std::string, std::string, std::less<>> query;

  // Empty unless it starts with a slash and its escapes are whole.
  static std::optional<HttpTarget> parse(std::string_view target);
};

// Escapes `text` for use as one path segment or query value.
std::string percent_encode(std::string_view text);

// One request and the way to answer it, now or later. Dropping it ends a stream, and answers 500 if nothing
// was answered. Once the client or the server has gone, its calls do nothing.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  [[nodiscard]] virtual const HttpRequest& request() const = 0;
  [[nodiscard]] virtual const Address& remote() const = 0;
  [[nodiscard]] virtual bool encrypted() const = 0;

  virtual void respond(const HttpResponse& response) = 0;
  // Instead of respond(): sends `start`, whose body write() continues. `on_closed` is called if the client
  // goes away, or leaves more than max_unread_bytes unread.
  virtual void start_stream(const HttpResponse& start, Task on_closed) = 0;
  virtual void write(std::string_view bytes) = 0;
  // Calls `task` once, when all that was written has left. It is dropped if the client goes first.
  virtual void when_drained(Task task) = 0;
  // False once it is answered, or the client has gone.
  [[nodiscard]] virtual bool connected() const = 0;
};

struct HttpLimits {
  // A further connection replaces the one that has been idle longest. If none is idle, it is closed.
  std::size_t max_connections = 256;
  std::size_t max_header_bytes = 16 * kKiB;
  std::size_t max_body_bytes = kMiB;
  std::size_t max_unread_bytes = 4 * kMiB;
  Duration request_timeout = 30s;  // For a whole request to arrive, idle time before it included.
};

// Listens from construction on. It answers malformed and oversized requests itself, in JSON.
class HttpServer {
 public:
  using Handler = std::function<void(std::shared_ptr<HttpExchange>)>;

  // Throws an Error that names the address and the cause. A HEAD request reaches the handler as a GET.
  HttpServer(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls, Handler handler,
             HttpLimits limits = {});
  ~HttpServer();

  [[nodiscard]] const Address& address() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct HttpCall {
  static constexpr std::size_t kMaxResponseBytes = 256 * kMiB;

  Address address;
  std::shared_ptr<TlsContext> tls;
  HttpRequest request;  // The host header is added unless it is there.
  // For the whole call. With on_body, only until a 200 response begins.
  Duration timeout = 30s;
  // Optional: takes the body of a 200 response as it comes, instead of HttpResponse::body.
  std::function<void(std::string_view bytes)> on_body;
};

struct HttpResult {
  std::optional<HttpResponse> response;  // Empty on failure.
  std::string cause;                     // A phrase such as "connection refused".
  bool sent = false;                     // The request may have reached the server.
};

// One request on a connection of its own.
[[nodiscard]] Handle http_call(EventLoop& loop, HttpCall call, std::function<void(HttpResult)> done);

}  // namespace baton::net
