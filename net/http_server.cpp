#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <utility>

#include "base/text.h"
#include "net/event_loop.h"
#include "net/http.h"
#include "net/http_reader.h"
#include "net/stream.h"

namespace baton::net {
namespace {

// In the admin API's form. `message` is our own text, which needs no escaping.
HttpResponse http_error_response(int status, std::string_view message) {
  return {status,
          {{"content-type", "application/json"}},
          fmt::format("{{\"error\":\"{}\",\"message\":\"{}\"}}\n", status < 500 ? "BAD_REQUEST" : "FAILED",
                      message)};
}

// Handles one request at a time. It counts against max_connections until its last answer has been sent.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(Scheduler& loop, std::unique_ptr<Stream> stream, const HttpServer::Handler& handler,
                 const HttpLimits& limits)
      : loop_(loop), stream_(std::move(stream)), handler_(handler), limits_(limits) {}

  void start(Task on_gone) {
    on_gone_ = std::move(on_gone);
    stream_->receive({.on_bytes = [this](std::string_view bytes) { on_bytes(bytes); },
                      .on_closed = [this](const std::string&) { close(); },
                      .on_drained = [this] { proceed(); }});
    await_request();
  }

  // Since when it has been waiting for a request, if it is.
  [[nodiscard]] Instant idle_since() const {
    return phase_ == Phase::kReading ? reading_since_ : Instant::max();
  }

  void respond(const HttpResponse& response) {
    HttpHeaders headers = response.headers;
    const bool bodiless = response.status == 204 || response.status == 304;
    if (!bodiless) headers["content-length"] = std::to_string(response.body.size());
    send(response.status, std::move(headers), bodiless ? std::string_view() : response.body);
    end_response();
  }

  void start_stream(const HttpResponse& start, Task on_closed) {
    keep_alive_ = false;  // The body ends with the connection.
    on_stream_closed_ = std::move(on_closed);
    send(start.status, start.headers, start.body);
    if (head_only_) close_soon();
  }

  void write(std::string_view bytes) {
    if (head_only_ || phase_ != Phase::kHandling) return;
    if (stream_->queued_bytes() > limits_.max_unread_bytes) return close_soon();
    stream_->write(bytes);
  }

  void when_drained(Task task) {
    on_drained_ = std::move(task);
    loop_.post(lifetime_.guard([this] { proceed(); }));
  }

  void end_response() {
    on_stream_closed_ = on_drained_ = {};
    phase_ = Phase::kSending;
    deadline_ = loop_.after(limits_.request_timeout, [this] { close(); });
    loop_.post(lifetime_.guard([this] { proceed(); }));
  }

  void close() {
    const auto self = shared_from_this();
    if (std::exchange(phase_, Phase::kClosed) == Phase::kClosed) return;
    on_gone_();
    if (on_stream_closed_) std::exchange(on_stream_closed_, {})();
  }

 private:
  enum class Phase { kReading, kHandling, kSending, kClosed };

  void await_request() {
    phase_ = Phase::kReading;
    reading_since_ = loop_.now();
    head_only_ = continued_ = keep_alive_ = false;
    reader_.emplace(HttpReader::Kind::kRequest, limits_.max_header_bytes, limits_.max_body_bytes);
    deadline_ = loop_.after(limits_.request_timeout, [this] { close(); });
    stream_->pause_reading(false);
  }

  void on_bytes(std::string_view bytes) {
    input_.append(bytes);
    if (phase_ == Phase::kReading) return parse();
    // Reading continues, up to a limit, because only a read shows that the client has gone.
    if (input_.size() > limits_.max_header_bytes) stream_->pause_reading(true);
  }

  void parse() {
    HttpMessage& message = reader_->message();
    switch (reader_->read(input_)) {
      case HttpReader::State::kHead:
        return;
      case HttpReader::State::kBody:
        if (message.headers.contains("expect") && !std::exchange(continued_, true))
          stream_->write("HTTP/1.1 100 Continue\r\n\r\n");
        return;
      case HttpReader::State::kDone:
        return handle(message);
      case HttpReader::State::kMalformed:
        return respond(http_error_response(400, "not an HTTP/1.1 request: " + reader_->error()));
      case HttpReader::State::kHeadTooLarge:
        return respond(
            http_error_response(431, "the headers are over " + format_bytes(limits_.max_header_bytes)));
      case HttpReader::State::kBodyTooLarge:
        return respond(http_error_response(413, "the body is over " + format_bytes(limits_.max_body_bytes)));
    }
  }

  void handle(HttpMessage& message);

  void send(int status, HttpHeaders headers, std::string_view body) {
    headers["connection"] = keep_alive_ ? "keep-alive" : "close";
    stream_->write_both(http_head(fmt::format("HTTP/1.1 {} {}", status, http_reason(status)), headers),
                        head_only_ ? "" : body);
  }

  void proceed() {
    if (stream_->queued_bytes() > 0) return;
    if (on_drained_) return std::exchange(on_drained_, {})();
    if (phase_ != Phase::kSending) return;
    if (keep_alive_) {
      await_request();
      return parse();
    }
    stream_->finish(1s);
    close();
  }

  void close_soon() {
    loop_.post(lifetime_.guard([this] { close(); }));
  }

  Scheduler& loop_;
  std::unique_ptr<Stream> stream_;
  const HttpServer::Handler& handler_;
  const HttpLimits limits_;
  Task on_gone_;
  Task on_stream_closed_;
  Task on_drained_;
  Phase phase_ = Phase::kReading;
  Instant reading_since_;
  std::string input_;
  std::optional<HttpReader> reader_;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool continued_ = false;
  Handle deadline_;
  Lifetime lifetime_;
};

class ConnectionExchange final : public HttpExchange {
 public:
  ConnectionExchange(std::weak_ptr<HttpConnection> connection, HttpRequest request, const Stream& stream)
      : connection_(std::move(connection)),
        request_(std::move(request)),
        remote_(stream.remote()),
        encrypted_(stream.encrypted()) {}

  ~ConnectionExchange() override {
    const auto connection = connection_.lock();
    if (!connection) return;
    if (streaming_) {
      connection->end_response();
    } else {
      connection->respond(http_error_response(500, "the request was dropped without an answer"));
    }
  }

  [[nodiscard]] const HttpRequest& request() const override { return request_; }
  [[nodiscard]] const Address& remote() const override { return remote_; }
  [[nodiscard]] bool encrypted() const override { return encrypted_; }

  void respond(const HttpResponse& response) override {
    if (streaming_) return;
    if (const auto connection = std::exchange(connection_, {}).lock()) connection->respond(response);
  }

  void start_stream(const HttpResponse& start, Task on_closed) override {
    const auto connection = connection_.lock();
    if (connection && !std::exchange(streaming_, true)) connection->start_stream(start, std::move(on_closed));
  }

  void write(std::string_view bytes) override {
    if (const auto connection = connection_.lock(); connection && streaming_) connection->write(bytes);
  }

  void when_drained(Task task) override {
    if (const auto connection = connection_.lock(); connection && streaming_)
      connection->when_drained(std::move(task));
  }

  [[nodiscard]] bool connected() const override { return !connection_.expired(); }

 private:
  std::weak_ptr<HttpConnection> connection_;  // Empty once answered.
  HttpRequest request_;
  Address remote_;
  bool encrypted_;
  bool streaming_ = false;
};

void HttpConnection::handle(HttpMessage& message) {
  const auto self = shared_from_this();
  phase_ = Phase::kHandling;
  deadline_.reset();
  keep_alive_ = message.keep_alive;
  head_only_ = message.method == "HEAD";
  HttpRequest request{head_only_ ? "GET" : message.method, std::move(message.target),
                      std::move(message.headers), std::move(message.body)};
  const HttpServer::Handler handler = handler_;  // It may destroy the server.
  handler(std::make_shared<ConnectionExchange>(self, std::move(request), *stream_));
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls, Handler handler,
       HttpLimits limits)
      : loop_(loop), handler_(std::move(handler)), limits_(limits), listener_(loop, address, std::move(tls)) {
    listener_.listen([this](std::unique_ptr<Stream> stream) { accept(std::move(stream)); },
                     Listener::Serves::kOperatorsAndPeers);
  }

  [[nodiscard]] const Address& address() const { return listener_.address(); }

 private:
  void accept(std::unique_ptr<Stream> stream) {
    if (connections_.size() >= limits_.max_connections) {
      const auto idlest = std::ranges::min_element(connections_, {}, &HttpConnection::idle_since);
      if (idlest == connections_.end() || (*idlest)->idle_since() == Instant::max()) return;
      (*idlest)->close();
    }
    const auto position = connections_.insert(
        connections_.end(), std::make_shared<HttpConnection>(loop_, std::move(stream), handler_, limits_));
    (*position)->start([this, position] { connections_.erase(position); });
  }

  EventLoop& loop_;
  const Handler handler_;
  const HttpLimits limits_;
  Listener listener_;
  std::list<std::shared_ptr<HttpConnection>> connections_;
};

HttpServer::HttpServer(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls,
                       Handler handler, HttpLimits limits)
    : impl_(std::make_unique<Impl>(loop, address, std::move(tls), std::move(handler), limits)) {}

HttpServer::~HttpServer() = default;

const Address& HttpServer::address() const { return impl_->address(); }

}  // namespace baton::net
