#include "net/connector.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "base/error.h"
#include "net/descriptor.h"
#include "net/event_loop.h"
#include "net/tcp_stream.h"
#include "net/tls_stream.h"

namespace baton::net {
namespace {

constexpr Duration kHeadStart = 250ms;

class EndpointConnector {
 public:
  EndpointConnector(EventLoop& loop, const Endpoint& endpoint, std::string host,
                    std::shared_ptr<TlsContext> tls, std::function<void(ConnectResult)> done)
      : loop_(loop),
        remote_(endpoint.address()),
        host_(std::move(host)),
        tls_(std::move(tls)),
        done_(std::move(done)) {
    try {
      const int fd = socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
      if (fd < 0) throw Error("{}", describe_errno(errno));
      socket_ = std::make_unique<Descriptor>(loop_, fd);
      // The local port that the kernel chooses may be one on which a broker is about to listen.
      const int on = 1;
      setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      if (::connect(fd, endpoint.data(), endpoint.size) != 0 && errno != EINPROGRESS)
        throw Error("{}", describe_errno(errno));
      socket_->when_writable(lifetime_.guard([this] { on_answer(); }));
    } catch (const Error& error) {
      loop_.post(lifetime_.guard([this, cause = std::string(error.what())] { finish({.cause = cause}); }));
    }
  }

 private:
  void on_answer() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_->fd(), SOL_SOCKET, SO_ERROR, &error, &size);
    // Dialling a local port that nobody holds can connect a socket to itself.
    Endpoint local;
    if (error == 0 && getsockname(socket_->fd(), local.data(), &local.size) == 0 &&
        local.address() == remote_)
      error = ECONNREFUSED;
    if (error != 0) return finish({.cause = describe_errno(error)});

    auto stream = make_tcp_stream(loop_, std::move(socket_), remote_);
    if (!tls_) return finish({.stream = std::move(stream)});
    securing_ = connect_tls(loop_, std::move(stream), *tls_, host_, [this](const std::string& cause) {
      if (cause.empty()) return finish({.stream = std::move(securing_)});
      finish({.cause = cause, .tls_failed = cause.starts_with(kTlsFailed)});
    });
  }

  void finish(ConnectResult result) {
    socket_.reset();
    securing_.reset();
    std::exchange(done_, {})(std::move(result));
  }

  EventLoop& loop_;
  const Address remote_;
  const std::string host_;
  const std::shared_ptr<TlsContext> tls_;
  std::function<void(ConnectResult)> done_;
  std::unique_ptr<Descriptor> socket_;
  std::unique_ptr<Stream> securing_;
  Lifetime lifetime_;
};

class AddressSearch {
 public:
  AddressSearch(Scheduler& loop, const Address& address, Duration timeout, Search search)
      : loop_(loop), search_(std::move(search)), timeout_(timeout) {
    deadline_ = loop_.after(timeout, [this, host = address.host] {
      const std::string within = format_duration(timeout_);
      give_up(endpoints_.empty() ? fmt::format("cannot resolve {} within {}", host, within)
                                 : fmt::format("no answer within {}", within),
              true);
    });
    lookup_ = resolve(loop_, address, [this](Resolution resolution) {
      if (resolution.endpoints.empty()) return give_up(resolution.cause, false);
      endpoints_ = std::move(resolution.endpoints);
      try_next();
    });
  }

 private:
  void try_next() {
    if (next_ == endpoints_.size()) {
      if (attempts_.empty()) give_up("", false);
      return;
    }
    const std::size_t index = next_++;
    attempts_[index] = search_.attempt(endpoints_[index], [this, index] {
      attempts_.erase(index);
      try_next();
    });
    const Duration share = timeout_ / static_cast<Duration::rep>(endpoints_.size() + 1);
    head_start_ = next_ == endpoints_.size()
                      ? nullptr
                      : loop_.after(std::min(kHeadStart, share), [this] { try_next(); });
  }

  void give_up(const std::string& cause, bool timed_out) {
    lookup_ = deadline_ = head_start_ = nullptr;
    attempts_.clear();
    std::exchange(search_.gave_up, {})(cause, timed_out);
  }

  Scheduler& loop_;
  Search search_;
  const Duration timeout_;
  std::vector<Endpoint> endpoints_;
  std::size_t next_ = 0;
  std::map<std::size_t, Handle> attempts_;
  Handle lookup_;
  Handle deadline_;
  Handle head_start_;
};

class NameConnector {
 public:
  NameConnector(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls, Duration timeout,
                std::function<void(ConnectResult)> done)
      : done_(std::move(done)) {
    const auto attempt = [this, &loop, host = address.host, tls](const Endpoint& endpoint, Task failed) {
      return connect_endpoint(loop, endpoint, host, tls,
                              [this, failed = std::move(failed)](ConnectResult result) {
                                if (result.stream) return finish(std::move(result));
                                if (!failure_.tls_failed) failure_ = std::move(result);
                                failed();
                              });
    };
    const auto gave_up = [this](const std::string& cause, bool timed_out) {
      if (!cause.empty() && !failure_.tls_failed) failure_ = {.cause = cause, .timed_out = timed_out};
      finish(std::move(failure_));
    };
    search_ = search_addresses(loop, address, timeout, {attempt, gave_up});
  }

 private:
  void finish(ConnectResult result) {
    search_.reset();
    std::exchange(done_, {})(std::move(result));
  }

  std::function<void(ConnectResult)> done_;
  ConnectResult failure_;
  Handle search_;
};

}  // namespace

Handle connect_endpoint(EventLoop& loop, const Endpoint& endpoint, const std::string& host,
                        std::shared_ptr<TlsContext> tls, std::function<void(ConnectResult)> done) {
  return std::make_shared<EndpointConnector>(loop, endpoint, host, std::move(tls), std::move(done));
}

Handle search_addresses(Scheduler& loop, const Address& address, Duration timeout, Search search) {
  return std::make_shared<AddressSearch>(loop, address, timeout, std::move(search));
}

Handle connect(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls, Duration timeout,
               std::function<void(ConnectResult)> done) {
  return std::make_shared<NameConnector>(loop, address, std::move(tls), timeout, std::move(done));
}

}  // namespace baton::net
