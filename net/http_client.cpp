#include <fmt/core.h>

#include <limits>
#include <utility>

#include "base/text.h"
#include "net/event_loop.h"
#include "net/http.h"
#include "net/http_reader.h"
#include "net/stream.h"

namespace baton::net {
namespace {

constexpr std::size_t kMaxResponseHeaderBytes = 64 * kKiB;

class HttpCaller {
 public:
  HttpCaller(EventLoop& loop, HttpCall call, std::function<void(HttpResult)> done)
      : call_(std::move(call)), done_(std::move(done)) {
    deadline_ =
        loop.after(call_.timeout, [this] { fail("no answer within " + format_duration(call_.timeout)); });
    connecting_ = connect(loop, call_.address, call_.tls, call_.timeout,
                          [this](ConnectResult result) { on_connected(std::move(result)); });
  }

 private:
  void on_connected(ConnectResult result) {
    if (!result.stream) return fail(result.cause);
    stream_ = std::move(result.stream);
    stream_->receive({.on_bytes = [this](std::string_view bytes) { on_bytes(bytes); },
                      .on_closed =
                          [this](const std::string& cause) {
                            reader_.end() == HttpReader::State::kDone ? succeed() : fail(cause);
                          }});
    HttpRequest& request = call_.request;
    request.headers.try_emplace("host", call_.address.text());
    request.headers["connection"] = "close";
    if (request.method != "GET" || !request.body.empty())
      request.headers["content-length"] = std::to_string(request.body.size());
    stream_->write_both(
        http_head(fmt::format("{} {} HTTP/1.1", request.method, request.target), request.headers),
        request.body);
  }

  void on_bytes(std::string_view bytes) {
    input_.append(bytes);
    const auto state = reader_.read(input_);
    if (state == HttpReader::State::kHead) return;
    if (state != HttpReader::State::kBody && state != HttpReader::State::kDone)
      return fail("the answer is not HTTP");

    HttpMessage& message = reader_.message();
    if (call_.on_body && message.status == 200) {
      deadline_.reset();
      const auto alive = lifetime_.watch();
      const auto on_body = call_.on_body;  // It may destroy us.
      if (!message.body.empty()) on_body(std::exchange(message.body, {}));
      if (alive.expired()) return;
    }
    if (message.body.size() > HttpCall::kMaxResponseBytes)
      return fail("the answer is over " + format_bytes(HttpCall::kMaxResponseBytes));
    if (state == HttpReader::State::kDone) succeed();
  }

  void succeed() {
    HttpMessage& message = reader_.message();
    finish({.response = HttpResponse{message.status, std::move(message.headers), std::move(message.body)}});
  }

  void fail(const std::string& cause) { finish({.cause = cause}); }

  void finish(HttpResult result) {
    result.sent = stream_ != nullptr;
    stream_.reset();
    connecting_ = deadline_ = nullptr;
    std::exchange(done_, {})(std::move(result));
  }

  HttpCall call_;
  std::function<void(HttpResult)> done_;
  // An event stream has no end, so the limit is on what is kept.
  HttpReader reader_{HttpReader::Kind::kResponse, kMaxResponseHeaderBytes,
                     std::numeric_limits<std::size_t>::max()};
  std::string input_;
  std::unique_ptr<Stream> stream_;
  Handle connecting_;
  Handle deadline_;
  Lifetime lifetime_;
};

}  // namespace

Handle http_call(EventLoop& loop, HttpCall call, std::function<void(HttpResult)> done) {
  return std::make_shared<HttpCaller>(loop, std::move(call), std::move(done));
}

}  // namespace baton::net
