#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/repeat_filter.h"
#include "net/descriptor.h"
#include "net/event_loop.h"
#include "net/io_threads.h"
#include "net/resolver.h"
#include "net/stream.h"
#include "net/tcp_stream.h"
#include "net/threaded_stream.h"
#include "net/tls.h"
#include "net/tls_stream.h"

namespace baton::net {
namespace {

constexpr int kAcceptsPerTurn = 32;
// Each TLS handshake costs a signature on the loop. Further connections wait in the kernel's queue, where
// their handshake timeout has not started yet.
constexpr int kTlsAcceptsPerTurn = 8;
constexpr Duration kAcceptRetry = 100ms;
constexpr rlim_t kMaxReservedDescriptors = 512;

// The kernel gives out the lowest free descriptor, so a high number means that few are left.
bool is_reserved_descriptor(int fd, Listener::Serves serves) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  const rlim_t reserved = std::min(limit.rlim_cur / 4, kMaxReservedDescriptors);
  return static_cast<rlim_t>(fd) >=
         limit.rlim_cur - (serves == Listener::Serves::kClients ? reserved : reserved / 2);
}

// Linux releases a killed process's sockets from the highest descriptor down. A listener that outlived its
// connections would take their clients back in and reset them, which stalls Artemis's client for 30 s.
int above_connections(int fd) {
  // The kernel's table is as long as the highest descriptor.
  constexpr rlim_t kHighEnough = 32'000;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto lowest = static_cast<int>(std::min(limit.rlim_cur - limit.rlim_cur / 64, kHighEnough));
  const int high = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
  if (high < 0) return fd;
  close(fd);
  return high;
}

}  // namespace

// SO_REUSEADDR allows binding despite an earlier process's connections in TIME_WAIT. But it would also let
// another process take the port while we are not listening, so it is set only while we are.
class Listener::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(EventLoop& loop, Address address, std::shared_ptr<TlsContext> tls, IoThreads* io_threads)
      : loop_(loop), address_(std::move(address)), tls_(std::move(tls)), io_threads_(io_threads) {
    const Resolution resolution = resolve_now(address_);
    if (resolution.endpoints.empty())
      throw Error("cannot listen on {}: {}", address_.text(), resolution.cause);
    // For a name such as localhost, IPv4 is what every client tries.
    Endpoint endpoint = std::ranges::min(
        resolution.endpoints, {}, [](const Endpoint& each) { return each.storage.ss_family != AF_INET; });
    bind_to(endpoint);
    if (address_.port == 0) {
      // A socket keeps its port after it stops listening only if it asked for that port by number.
      check(getsockname(socket_->fd(), endpoint.data(), &endpoint.size));
      address_.port = endpoint.address().port;
      bind_to(endpoint);
    }
    // The kernel checks for conflicts with other sockets on the port only when this one listens.
    check(::listen(socket_->fd(), 0));
    refuse();
  }

  void listen(Accept accept, Serves serves) {
    serves_ = serves;
    if (std::exchange(accept_, std::make_shared<Accept>(std::move(accept)))) return;
    allow_reuse(true);
    check(::listen(socket_->fd(), SOMAXCONN));
    await_connections();
  }

  void refuse() {
    // Shutting down a socket that does not listen marks it, and all that it accepts later, as ended.
    int listening = 0;
    socklen_t size = sizeof listening;
    getsockopt(socket_->fd(), SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
    if (listening == 0) return;
    accept_.reset();
    retry_.reset();
    allow_reuse(false);
    shutdown(socket_->fd(), SHUT_RD);
  }

  [[nodiscard]] const Address& address() const { return address_; }

 private:
  void check(int result) const {
    if (result >= 0) return;
    const int error = errno;
    throw Error("cannot listen on {}: {}{}", address_.text(), describe_errno(error),
                error == EADDRINUSE ? " (is another Baton or another program using that port?)" : "");
  }

  void allow_reuse(bool allowed) {
    const int value = allowed ? 1 : 0;
    setsockopt(socket_->fd(), SOL_SOCKET, SO_REUSEADDR, &value, sizeof value);
  }

  void bind_to(const Endpoint& endpoint) {
    const int fd = socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    check(fd);
    const auto holds_port_meanwhile =
        std::exchange(socket_, std::make_unique<Descriptor>(loop_, above_connections(fd)));
    allow_reuse(true);
    check(bind(socket_->fd(), endpoint.data(), endpoint.size));
  }

  void await_connections() {
    if (!accept_ || std::exchange(awaiting_, true)) return;
    socket_->when_readable([weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      self->awaiting_ = false;
      self->accept_some();
    });
  }

  void accept_some() {
    for (int left = tls_ ? kTlsAcceptsPerTurn : kAcceptsPerTurn; left > 0 && accept_; --left) {
      Endpoint remote;
      const int fd = accept4(socket_->fd(), remote.data(), &remote.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (fd >= 0) {
        hand_out(fd, remote.address());
      } else if (errno == EAGAIN) {
        break;
      } else if (errno != ECONNABORTED && errno != EINTR) {
        // The connection stays queued, so waiting for readiness would spin.
        warn(describe_errno(errno));
        retry_ = loop_.after(kAcceptRetry, [this] { await_connections(); });
        return;
      }
    }
    await_connections();
  }

  void hand_out(int fd, Address remote) {
    if (is_reserved_descriptor(fd, serves_)) {
      close(fd);
      return warn("the process is running out of file descriptors; raise its limit (ulimit -n)");
    }
    EventLoop& io_loop = io_threads_ != nullptr ? io_threads_->next() : loop_;
    std::unique_ptr<Stream> stream;
    try {
      stream = make_tcp_stream(io_loop, std::make_unique<Descriptor>(io_loop, fd), std::move(remote));
    } catch (const Error& error) {
      return warn(error.what());
    }
    if (tls_) stream = secure(io_loop, std::move(stream));
    if (io_threads_ != nullptr) stream = make_threaded_stream(loop_, io_loop, std::move(stream));
    const auto accept = accept_;
    (*accept)(std::move(stream));
  }

  std::unique_ptr<Stream> secure(EventLoop& io_loop, std::unique_ptr<Stream> stream) {
    auto on_failed = [&loop = loop_, weak = weak_from_this(),
                      host = stream->remote().host](std::string_view why) {
      loop.post([weak, host, cause = std::string(why)] {
        if (const auto self = weak.lock()) self->note_failed_handshake(host, cause);
      });
    };
    return accept_tls(io_loop, std::move(stream), *tls_, std::move(on_failed));
  }

  void note_failed_handshake(const std::string& host, std::string_view cause) {
    tls_->count_failed_handshake();
    failed_handshakes_.warn(
        loop_.now(), fmt::format("a TLS handshake from {} to {} failed: {}", host, address_.text(), cause));
  }

  void warn(const std::string& cause) {
    warnings_.warn(loop_.now(), fmt::format("cannot take a connection on {}: {}", address_.text(), cause));
  }

  EventLoop& loop_;
  Address address_;
  std::shared_ptr<TlsContext> tls_;
  IoThreads* io_threads_;
  std::unique_ptr<Descriptor> socket_;
  std::shared_ptr<Accept> accept_;  // Null unless listening. Shared with a running call.
  Serves serves_ = Serves::kClients;
  bool awaiting_ = false;
  Handle retry_;
  RepeatFilter warnings_;
  RepeatFilter failed_handshakes_;  // A filter of its own, so that these cannot suppress other warnings.
};

Listener::Listener(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls,
                   IoThreads* io_threads)
    : impl_(std::make_shared<Impl>(loop, address, std::move(tls), io_threads)) {}

Listener::~Listener() { impl_->refuse(); }

void Listener::listen(Accept accept, Serves serves) { impl_->listen(std::move(accept), serves); }
void Listener::stop_listening() { impl_->refuse(); }
const Address& Listener::address() const { return impl_->address(); }

}  // namespace baton::net
