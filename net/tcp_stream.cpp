#include "net/tcp_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "net/event_loop.h"
#include "net/send_queue.h"

namespace baton::net {
namespace {

constexpr std::size_t kReadBytes = 256 * kKiB;
// These bound the time of one system call, even if the peer reads as fast as it is written to.
constexpr std::size_t kBytesPerSend = 2 * kMiB;
constexpr std::size_t kPiecesPerSend = 256;

bool would_block(int error) { return error == EAGAIN || error == EINTR; }

iovec piece_of(std::string_view bytes) { return {const_cast<char*>(bytes.data()), bytes.size()}; }

// Its pending waits on the socket share in owning it, so it can go on sending after its Stream is destroyed.
class TcpConnection : public std::enable_shared_from_this<TcpConnection> {
 public:
  TcpConnection(EventLoop& loop, std::unique_ptr<Descriptor> socket)
      : loop_(loop), socket_(std::move(socket)) {
    const int on = 1;
    setsockopt(socket_->fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket_->fd(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  }

  void receive(Stream::Handlers handlers) {
    if (finishing_ || !open()) return;
    handlers_ = std::make_shared<Stream::Handlers>(std::move(handlers));
    await_bytes();
  }

  void pause_reading(bool paused) {
    paused_ = paused;
    await_bytes();
  }

  void write(std::string_view head, std::string_view body) {
    if (!takes_writes()) return;
    if (queue_.empty()) {
      std::array pieces{piece_of(head), piece_of(body)};
      const std::size_t sent = send(pieces);
      if (write_error_ != 0) return;
      const std::size_t of_head = std::min(sent, head.size());
      head.remove_prefix(of_head);
      body.remove_prefix(sent - of_head);
      if (!head.empty() || !body.empty()) await_room();
    }
    queue_.copy(head);
    queue_.copy(body);
  }

  void write_shared(const std::vector<Buffer>& pieces) {
    if (!takes_writes()) return;
    const bool awaiting_room = !queue_.empty();
    for (const Buffer& piece : pieces) queue_.share(piece);
    if (awaiting_room || queue_.empty()) return;
    send_queued();
    if (!queue_.empty()) await_room();
  }

  [[nodiscard]] std::size_t queued_bytes() const { return queue_.size(); }

  // Closing a socket that has unread bytes resets the connection, which discards what we have sent. So this
  // goes on reading until the peer closes its end.
  void finish(std::function<std::string()> more, Duration linger) {
    if (finishing_ || !open()) return;
    finishing_ = true;
    last_bytes_ = std::move(more);
    handlers_.reset();
    linger_ = loop_.after(linger, [this] { socket_->close(); });
    if (queue_.empty()) go_on_finishing();
    await_bytes();
  }

  void release() {
    handlers_.reset();
    if (!finishing_) socket_->close();
  }

 private:
  [[nodiscard]] bool open() const { return socket_->fd() >= 0; }
  [[nodiscard]] bool takes_writes() const { return !finishing_ && open() && write_error_ == 0; }
  // A failed write is reported by read(), even if paused.
  [[nodiscard]] bool wants_bytes() const {
    return open() && (finishing_ || (handlers_ && (!paused_ || write_error_ != 0)));
  }

  void await_bytes() {
    if (!wants_bytes() || std::exchange(awaiting_bytes_, true)) return;
    socket_->when_readable([self = shared_from_this()] {
      self->awaiting_bytes_ = false;
      if (self->wants_bytes()) self->read();
    });
  }

  void read() {
    // Reading on would drop bytes from the middle of the stream, if the pause then ended.
    if (paused_ && !finishing_) return fail(describe_errno(write_error_));
    thread_local std::vector<char> buffer(kReadBytes);
    const std::size_t limit = handlers_ && handlers_->read_limit ? handlers_->read_limit() : kReadBytes;
    const ssize_t size = recv(socket_->fd(), buffer.data(), std::min(limit, kReadBytes), 0);
    const int error = size < 0 ? errno : write_error_;
    if (size == 0 && finishing_ && !queue_.empty()) return;  // The peer may still be reading.
    if (size == 0 || (size < 0 && (!would_block(error) || write_error_ != 0)))
      return fail(error == 0 ? "closed by the other end" : describe_errno(error));
    const auto handlers = handlers_;
    if (size > 0 && handlers) handlers->on_bytes({buffer.data(), static_cast<std::size_t>(size)});
    await_bytes();
  }

  void fail(const std::string& cause) {
    socket_->close();
    queue_.clear();
    const auto handlers = std::exchange(handlers_, nullptr);
    if (handlers && handlers->on_closed) handlers->on_closed(cause);
  }

  std::size_t send(std::span<iovec> pieces) {
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    const ssize_t sent = sendmsg(socket_->fd(), &message, MSG_NOSIGNAL);
    if (sent >= 0) return static_cast<std::size_t>(sent);
    if (!would_block(errno)) {
      // The reader reports it, after whatever the peer said last.
      write_error_ = errno;
      queue_.clear();
      await_bytes();
    }
    return 0;
  }

  void send_queued() {
    std::array<iovec, kPiecesPerSend> pieces;
    queue_.drop(send(queue_.peek(pieces, kBytesPerSend)));
  }

  void await_room() {
    socket_->when_writable([self = shared_from_this()] {
      if (self->open()) self->flush();
    });
  }

  void flush() {
    send_queued();
    if (write_error_ != 0) return;
    if (!queue_.empty()) return await_room();
    if (finishing_) return go_on_finishing();
    if (const auto handlers = handlers_; handlers && handlers->on_drained) handlers->on_drained();
  }

  // Called whenever the queue is empty after finish().
  void go_on_finishing() {
    if (last_bytes_ && write_error_ == 0) queue_.share(last_bytes_());
    if (!queue_.empty()) return await_room();
    shutdown(socket_->fd(), SHUT_WR);
    await_bytes();
  }

  EventLoop& loop_;
  std::unique_ptr<Descriptor> socket_;
  std::shared_ptr<Stream::Handlers> handlers_;  // Shared with a running handler, which may replace them.
  SendQueue queue_;
  std::function<std::string()> last_bytes_;  // See Stream::finish_with().
  int write_error_ = 0;
  bool awaiting_bytes_ = false;
  bool paused_ = false;
  bool finishing_ = false;
  Handle linger_;
};

class TcpStream final : public Stream {
 public:
  TcpStream(std::shared_ptr<TcpConnection> connection, Address remote)
      : connection_(std::move(connection)), remote_(std::move(remote)) {}
  ~TcpStream() override { connection_->release(); }

  void receive(Handlers handlers) override { connection_->receive(std::move(handlers)); }
  void pause_reading(bool paused) override { connection_->pause_reading(paused); }
  void write(std::string_view bytes) override { connection_->write(bytes, {}); }
  void write_both(std::string_view head, std::string_view body) override { connection_->write(head, body); }
  void write_shared(const std::vector<Buffer>& pieces) override { connection_->write_shared(pieces); }
  [[nodiscard]] std::size_t queued_bytes() const override { return connection_->queued_bytes(); }
  void finish(Duration linger) override { connection_->finish(nullptr, linger); }
  void finish_with(std::function<std::string()> more, Duration linger) override {
    connection_->finish(std::move(more), linger);
  }
  [[nodiscard]] const Address& remote() const override { return remote_; }
  [[nodiscard]] bool encrypted() const override { return false; }

 private:
  std::shared_ptr<TcpConnection> connection_;
  Address remote_;
};

}  // namespace

std::unique_ptr<Stream> make_tcp_stream(EventLoop& loop, std::unique_ptr<Descriptor> socket, Address remote) {
  return std::make_unique<TcpStream>(std::make_shared<TcpConnection>(loop, std::move(socket)),
                                     std::move(remote));
}

}  // namespace baton::net
