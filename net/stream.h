#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/buffer.h"
#include "base/lifetime.h"
#include "base/time.h"

// Byte streams, plain or TLS, without Asio in the header. A callback never runs inside the call that set it.
namespace baton::net {

class EventLoop;
class IoThreads;
class TlsContext;

// May be destroyed inside its own handlers; that closes it at once, and no handler runs afterwards.
class Stream {
 public:
  struct Handlers {
    std::function<void(std::string_view bytes)> on_bytes;  // The view ends with the call.
    std::function<void(const std::string& cause)> on_closed;
    std::function<void()> on_drained;  // Optional: bytes that had to be queued have all left.
    std::function<std::size_t()>
        read_limit;  // Optional: the most bytes that the next read may bring, above 0.
  };

  virtual ~Stream() = default;

  // Starts reading. A later call replaces the handlers, also from inside one.
  virtual void receive(Handlers handlers) = 0;
  virtual void pause_reading(bool paused) = 0;

  // Sends what the socket takes now and queues the rest. The caller bounds queued_bytes().
  virtual void write(std::string_view bytes) = 0;
  // The same for two pieces, in one system call.
  virtual void write_both(std::string_view head, std::string_view body) {
    write(head);
    write(body);
  }
  // Like write(), but what has to wait is shared instead of copied. However many the bytes are, they are
  // encrypted and sent a slice at a time, so that other work on the loop goes on.
  virtual void write_shared(const std::vector<Buffer>& pieces) {
    for (const Buffer& piece : pieces) write(piece);
  }
  [[nodiscard]] virtual std::size_t queued_bytes() const = 0;

  // Stops the handlers. What is queued gets up to `linger` to reach the peer, even if the stream is then
  // destroyed or the peer is still sending.
  virtual void finish(Duration linger) = 0;
  // Like finish(), but after the queue it also sends what `more` returns, until that is empty.
  virtual void finish_with(std::function<std::string()> more, Duration linger) {
    for (std::string bytes = more(); !bytes.empty(); bytes = more()) write(bytes);
    finish(linger);
  }

  [[nodiscard]] virtual const Address& remote() const = 0;
  [[nodiscard]] virtual bool encrypted() const = 0;
  // The subject of the certificate that the other end has proved to hold, as RFC 2253 writes it. Empty if
  // none.
  [[nodiscard]] virtual std::string peer_subject() const { return ""; }
};

// Binds a port when it is constructed. Connections are refused except between listen() and stop_listening().
class Listener {
 public:
  using Accept = std::function<void(std::unique_ptr<Stream>)>;

  // Throws an Error that names the address and the cause. Port 0 takes a free one. The streams are used
  // on `loop`, even if `io_threads` serve their sockets.
  Listener(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls = nullptr,
           IoThreads* io_threads = nullptr);
  ~Listener();

  // Connections that would take the process's last file descriptors are closed at once, which leaves those to
  // the journal. Operators and peers are turned away later than clients.
  enum class Serves { kClients, kOperatorsAndPeers };

  // With TLS, a stream is handed out before its handshake, so the receiver's own deadline covers that too.
  void listen(Accept accept, Serves serves = Serves::kClients);
  void stop_listening();
  [[nodiscard]] const Address& address() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

struct ConnectResult {
  std::unique_ptr<Stream> stream;  // Null on failure.
  std::string cause;
  bool timed_out = false;
  bool tls_failed = false;
};

// Resolves the name afresh, off the loop, and tries each of its addresses.
[[nodiscard]] Handle connect(EventLoop& loop, const Address& address, std::shared_ptr<TlsContext> tls,
                             Duration timeout, std::function<void(ConnectResult)> done);

}  // namespace baton::net
